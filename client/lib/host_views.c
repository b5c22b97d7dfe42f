#include "client/lib/host_views.h"

#include <stdlib.h>
#include <string.h>

void host_map_free(host_map *map) {
    free(map->atom);
    *map = (host_map){0};
}

static coulomb_status keep_map(host_map *map, const int32_t *given, uint64_t rows, fault *why) {
    if (!map->atom || rows > map->room) {
        host_map_free(map);
        map->atom = malloc(rows * (sizeof *map->atom + sizeof(bool)) + 1);
        if (!map->atom)
            return FAIL_MEMORY(why);
        map->room = rows;
    }
    bool *is_named = memset(map->atom + rows, 0, rows * sizeof(bool));
    for (int row = 0; row < (int)rows; row++) {
        const int32_t atom = map->atom[row] = given[row];
        if ((uint32_t)atom >= rows || is_named[atom])
            return FAIL_INDEX_MAP(why, row);
        is_named[atom] = true;
    }
    return COULOMB_OK;
}

static int atom_in_row(const host_map *map, const array_views *views, int row) {
    return views->index_map && (uint64_t)row < views->shape.atoms ? map->atom[row] : row;
}

coulomb_status host_views_import(host_map *map, const array_views *views, const step_arrays *ours,
                                 fault *why) {
    if (views->index_map)
        TRY(keep_map(map, views->index_map, views->shape.atoms, why));
    const array_moves moves = views_moves(views, false, ours);
    for (int row = 0, rows = moves_most_rows(&moves); row < rows; row++)
        import_row(&moves, row, atom_in_row(map, views, row));
    return COULOMB_OK;
}

void host_views_export(const host_map *map, const array_views *views, const step_arrays *ours) {
    const array_moves moves = views_moves(views, true, ours);
    for (int row = 0, rows = moves_most_rows(&moves); row < rows; row++)
        export_row(&moves, row, atom_in_row(map, views, row));
}
