! Calls every function of the module, on a private daemon and embedded:  test_fortran [cpu|cuda]
program test_fortran
   use, intrinsic :: iso_c_binding
   use checks
   use coulomb
   implicit none

   interface
      subroutine test_the_module_matches_the_headers()
      end subroutine

      type(c_ptr) function mkdtemp(template) bind(c)
         import
         character(kind=c_char), intent(inout) :: template(*)
      end function

      integer(c_int) function remove(path) bind(c)
         import
         character(kind=c_char), intent(in) :: path(*)
      end function
   end interface

   real(c_double), parameter :: madelung = 1.7475645946_c_double
   real(c_double), target :: salt_cell(3, 3) = reshape([0, 1, 1, 1, 0, 1, 1, 1, 0], [3, 3])
   real(c_double), target :: salt(3, 2) = reshape([0, 0, 0, 1, 0, 0], [3, 2])
   real(c_double), target :: charges(2) = [1, -1]

   ! Alone in space, these two ions are 3 apart.
   real(c_double), target :: dimer(3, 2) = reshape([0, 0, 0, 1, 2, 2], [3, 2])
   real(c_double), parameter :: pull(3) = [1, 2, 2]/27.0_c_double

   character(24) :: folder, backend_name = "cpu"
   integer :: backend
   type(c_ptr) :: connection

   call start()
   call test_the_module_matches_the_headers()
   call test_text_has_no_padding_and_no_nul()
   call test_options_are_set_from_text()
   call test_rock_salt_has_its_madelung_energy()
   call test_forces_replace_what_the_compiler_knows()
   call test_parameters_change_between_steps()
   call test_a_pair_follows_its_table()
   call test_buffers_are_arrays()
   call test_members_bring_patches()
   call test_a_batch_holds_one_system_after_another()
   call test_keys_go_to_paths_without_their_padding()
   call test_views_take_the_programs_own_layout()
   call test_forces_are_added_in_fixed_point()
   call test_a_charge_feels_a_dipole_and_a_quadrupole()
   call test_two_gaussians_follow_their_widths()
   call test_a_chain_has_its_madelung_energy()
   call test_two_electrodes_charge_with_their_voltage()
   call test_a_charge_induces_a_dipole()
   call coulomb_disconnect(connection)

   call must(coulomb_connect(coulomb_connect_options(backend=backend), connection, "embedded"))
   call expect_text(coulomb_endpoint(connection), "embedded")
   call test_rock_salt_has_its_madelung_energy()
   call test_buffers_are_arrays()
   call test_a_batch_holds_one_system_after_another()
   call test_views_take_the_programs_own_layout()
   call test_forces_are_added_in_fixed_point()
   call test_a_charge_feels_a_dipole_and_a_quadrupole()
   call test_two_gaussians_follow_their_widths()
   call test_a_chain_has_its_madelung_energy()
   call test_two_electrodes_charge_with_their_voltage()
   call test_a_charge_induces_a_dipole()
   call coulomb_disconnect(connection)
   call expect("the scratch folder is left empty", remove(folder//c_null_char) == 0)
   call finish()

contains

   subroutine start()
      character(len(folder) + 1) :: template = "/tmp/coulomb-test-XXXXXX"//c_null_char
      character(:), allocatable :: cause
      logical :: has_gpu
      integer :: status
      if (command_argument_count() > 0) call get_command_argument(1, backend_name)
      if (backend_name /= "cpu" .and. backend_name /= "cuda") error stop "give cpu or cuda"
      backend = merge(COULOMB_BACKEND_CPU, COULOMB_BACKEND_CUDA, backend_name == "cpu")
      if (.not. c_associated(mkdtemp(template))) error stop "cannot make a folder"
      folder = template(:len(folder))
      status = coulomb_connect(coulomb_connect_options(backend=backend), connection, &
                               endpoint="private   ", key_file=" ", &
                               private_listen="unix:"//folder//"/socket")
      if (status == COULOMB_OK) return
      cause = coulomb_last_error()
      inquire (file="/dev/nvidiactl", exist=has_gpu)
      if (.not. has_gpu) inquire (file="/dev/dxg", exist=has_gpu)
      if (remove(folder//c_null_char) /= 0 .or. backend_name == "cpu" .or. has_gpu) error stop cause
      print '("skipped: ", a)', cause
      stop 77
   end subroutine

   type(coulomb_description) function two_ions()
      two_ions = coulomb_description(atoms=2, coulomb_constant=1, positions=c_loc(dimer), &
                                     charges=c_loc(charges), boundary=COULOMB_BOUNDARY_OPEN)
   end function

   subroutine test_text_has_no_padding_and_no_nul()
      type(coulomb_server_info) :: info
      character(:), allocatable :: report
      call must(coulomb_get_server_info(connection, info))
      call must(coulomb_request_timings(connection))
      call must(coulomb_get_report(connection, report))
      call expect("the release has a number", verify(coulomb_version(), "0123456789.") == 0)
      call expect_text(coulomb_text(info%version), coulomb_version())
      call expect_text(coulomb_value_name("backend  ", info%backend), trim(backend_name))
      call expect_text(coulomb_value_name("method", 99), "")
      call expect_text(coulomb_status_name(COULOMB_E_TIMEOUT), "timeout")
      call expect_text(coulomb_endpoint(connection), "unix:"//folder//"/socket")
      call expect_text(coulomb_text(["a", "b"]), "ab")
      call expect_text(coulomb_text([c_null_char]), "")
      call expect_text(report(:1)//report(len(report):), "{}")
      call expect("no report without a connection", coulomb_get_report(c_null_ptr, report) /= 0)
      call expect_text(report, "")
      call must(coulomb_set_timeout(connection, 300d0))
      call expect("a negative timeout", coulomb_set_timeout(connection, -1d0) == COULOMB_E_INVALID)
   end subroutine

   subroutine test_options_are_set_from_text()
      type(coulomb_options) :: options
      character(40) :: name, value
      name = coulomb_option_name(0)
      write (value, *) 2.5d-7
      call must(coulomb_set_option(options, name, value))
      call must(coulomb_set_option(options, "grid", "8,10,12"))
      call expect_near("the tolerance", [options%tolerance], [2.5d-7], 1d-20)
      call expect("the grid", all(options%grid == [8, 10, 12]))
      call expect("an option's help", index(coulomb_option_help(0), "error") > 0)
      call expect_text(coulomb_option_name(1000), "")
      call expect("a wrong value", coulomb_set_option(options, "method", "magic") /= COULOMB_OK)
      call expect("the error names it", index(coulomb_last_error(), "'magic'") > 0)
   end subroutine

   subroutine test_rock_salt_has_its_madelung_energy()
      real(c_double), target :: potentials(2)
      type(coulomb_description) :: crystal
      type(coulomb_result) :: result
      type(coulomb_plan) :: plan
      type(c_ptr) :: system
      crystal = coulomb_description(atoms=2, coulomb_constant=1, cell=c_loc(salt_cell), &
                                    positions=c_loc(salt), charges=c_loc(charges))
      call must(coulomb_create(connection, crystal, coulomb_options(tolerance=1d-8), system))
      call must(coulomb_evaluate(system, coulomb_step(potentials=c_loc(potentials), &
                                                      flags=COULOMB_STEP_ENERGY), result))
      call must(coulomb_get_plan(system, plan))
      call expect_near("the energy", [result%energy], [-madelung], 1d-7)
      call expect_near("the potentials", potentials, -madelung*charges, 1d-7)
      call expect_near("the virial", result%virial(:, 2), [0d0, -madelung/3, 0d0], 1d-6)
      call expect_near("the plan's tolerance", [plan%tolerance], [1d-8], 0d0)
      call coulomb_destroy(system)
   end subroutine

   ! An optimiser that thinks the call cannot reach the array keeps the zero.
   subroutine test_forces_replace_what_the_compiler_knows()
      real(c_double), target :: forces(3, 2)
      type(coulomb_step) :: step
      type(c_ptr) :: system
      integer :: status
      call must(coulomb_create(connection, two_ions(), system=system))
      step%forces = c_loc(forces)
      forces(1, 1) = 0
      status = coulomb_evaluate(system, step)
      call expect_near("a force, once read", [forces(1, 1)], pull(:1), 1d-4)
      call must(status)
      call coulomb_destroy(system)
   end subroutine

   subroutine test_parameters_change_between_steps()
      integer(c_int32_t), target :: pairs(2, 1) = reshape([0, 1], [2, 1])
      real(c_double), target :: scales(1) = 0.5d0
      type(coulomb_description) :: bonded
      type(coulomb_result) :: result
      type(c_ptr) :: system
      bonded = two_ions()
      bonded%pair_count = 1
      bonded%pairs = c_loc(pairs)
      call must(coulomb_create(connection, bonded, system=system))
      call must(coulomb_set_parameters(system, coulomb_parameters(coulomb_scales=c_loc(scales))))
      call must(coulomb_evaluate(system, coulomb_step(flags=COULOMB_STEP_ENERGY), result))
      call expect_near("the scaled energy", [result%energy], -scales/3, 1d-4)
      call coulomb_destroy(system)
   end subroutine

   ! The table is (5 - r)**2, which its cubics hold exactly. The ions are 3 apart.
   subroutine test_a_pair_follows_its_table()
      integer(c_int32_t), target :: types(2) = [0, 1]
      integer(c_int32_t), target :: indices(2, 2) = &
                                    reshape([COULOMB_NO_TABLE, 0, 0, COULOMB_NO_TABLE], [2, 2])
      real(c_double), target :: ranges(2, 1) = reshape([1, 5], [2, 1])
      real(c_double), target :: values(2, 2, 1) = reshape([16, 8, 0, 0], [2, 2, 1])
      type(coulomb_description) :: tabulated
      type(coulomb_result) :: result
      type(c_ptr) :: system
      tabulated = two_ions()
      tabulated%type_count = 2
      tabulated%types = c_loc(types)
      tabulated%table_count = 1
      tabulated%table_points = 2
      tabulated%table_indices = c_loc(indices)
      tabulated%table_ranges = c_loc(ranges)
      tabulated%table_values = c_loc(values)
      call must(coulomb_create(connection, tabulated, coulomb_options(vdw=COULOMB_VDW_TABULATED), &
                               system))
      call must(coulomb_evaluate(system, coulomb_step(flags=COULOMB_STEP_ENERGY), result))
      call expect_near("the table's energy", [result%energy_vdw_pairs], [4d0], 1d-4)
      values = values/2
      call must(coulomb_set_parameters(system, coulomb_parameters(table_values=c_loc(values))))
      call must(coulomb_evaluate(system, coulomb_step(flags=COULOMB_STEP_ENERGY), result))
      call expect_near("the new table's energy", [result%energy_vdw_pairs], [2d0], 1d-4)
      call coulomb_destroy(system)
   end subroutine

   subroutine test_buffers_are_arrays()
      real(c_double), pointer :: positions(:, :), forces(:, :)
      type(coulomb_buffers) :: buffers
      type(coulomb_shape) :: shape
      type(c_ptr) :: system
      call must(coulomb_create(connection, two_ions(), system=system))
      call must(coulomb_get_shape(system, shape))
      call must(coulomb_get_buffers(system, buffers))
      call c_f_pointer(buffers%positions, positions, [3, int(shape%atoms)])
      call c_f_pointer(buffers%forces, forces, [3, int(shape%atoms)])
      positions = 2*positions
      call must(coulomb_submit(system, coulomb_step(positions=buffers%positions, &
                                                    forces=buffers%forces)))
      call must(coulomb_wait(system))
      call expect_near("the forces at twice the distance", [forces], [pull, -pull]/4, 1d-4)
      call coulomb_destroy(system)
   end subroutine

   ! The columns are x, y, z and the charge, and the second atom comes first.
   subroutine test_views_take_the_programs_own_layout()
      real(c_float), target :: atoms(2, 4)
      real(c_double), target :: forces(2, 3)
      integer(c_int32_t), target :: order(2) = [1, 0]
      type(coulomb_views), target :: views
      type(coulomb_description) :: description
      type(c_ptr) :: system
      atoms(:, :3) = real(transpose(dimer(:, order + 1)), c_float)
      atoms(:, 4) = real(charges(order + 1), c_float)
      views = coulomb_views(memory=COULOMB_MEMORY_HOST, index_map=c_loc(order))
      views%positions = coulomb_view(c_loc(atoms), COULOMB_FLOAT32, row_stride=1, column_stride=2)
      views%charges = coulomb_view(c_loc(atoms(1, 4)), COULOMB_FLOAT32)
      description = coulomb_description(atoms=2, coulomb_constant=1, views=c_loc(views), &
                                        boundary=COULOMB_BOUNDARY_OPEN)
      call must(coulomb_create(connection, description, system=system))
      atoms(:, :3) = 2*atoms(:, :3)
      views%forces = coulomb_view(c_loc(forces), row_stride=1, column_stride=2)
      call must(coulomb_evaluate(system, coulomb_step(views=c_loc(views))))
      call expect_near("the forces by rows", [transpose(forces)], [-pull, pull]/4, 1d-4)
      call coulomb_destroy(system)
   end subroutine

   subroutine test_forces_are_added_in_fixed_point()
      integer(c_int64_t), parameter :: one = 2_c_int64_t**32
      integer(c_int64_t), target :: sums(3, 2)
      type(coulomb_views), target :: views
      type(c_ptr) :: system
      call must(coulomb_create(connection, two_ions(), system=system))
      views%memory = COULOMB_MEMORY_HOST
      views%forces = coulomb_view(c_loc(sums), COULOMB_FIXED64, COULOMB_VIEW_ADD)
      sums = one
      call must(coulomb_evaluate(system, coulomb_step(views=c_loc(views))))
      call expect_near("the sums", [dble(sums)/one], 1 + [pull, -pull], 1d-4)
      call coulomb_destroy(system)
   end subroutine

   ! The second site lies at r from the first, which is a unit charge.
   subroutine test_a_charge_feels_a_dipole_and_a_quadrupole()
      real(c_double), target :: one_charge(2) = [1, 0], dipoles(3, 2), quadrupoles(3, 3, 2)
      real(c_double), target :: fields(3, 2), gradients(3, 3, 2), energies(2), virials(3, 3, 2)
      type(coulomb_description) :: sites
      type(coulomb_result) :: result
      type(c_ptr) :: system
      real(c_double) :: r(3), energy
      dipoles = 0
      quadrupoles = 0
      sites = two_ions()
      sites%charges = c_loc(one_charge)
      sites%dipoles = c_loc(dipoles)
      sites%quadrupoles = c_loc(quadrupoles)
      sites%outputs = COULOMB_OUTPUT_FIELDS + COULOMB_OUTPUT_FIELD_GRADIENTS + &
                      COULOMB_OUTPUT_ATOM_ENERGIES + COULOMB_OUTPUT_ATOM_VIRIALS
      call must(coulomb_create(connection, sites, coulomb_options(tolerance=1d-8), system))
      dipoles(:, 2) = [0.5d0, 0d0, 1d0]
      quadrupoles(:, :, 2) = reshape([2, 1, 0, 1, -3, 2, 0, 2, 1], [3, 3])
      call must(coulomb_evaluate(system, coulomb_step( &
                                 dipoles=c_loc(dipoles), quadrupoles=c_loc(quadrupoles), &
                                 fields=c_loc(fields), field_gradients=c_loc(gradients), &
                                 atom_energies=c_loc(energies), atom_virials=c_loc(virials), &
                                 flags=COULOMB_STEP_ENERGY), result))
      r = dimer(:, 2)
      energy = -dot_product(dipoles(:, 2), r)/3**3 + &
               3*dot_product(r, matmul(quadrupoles(:, :, 2), r))/3**5
      call expect_near("the multipoles' energy", [result%energy], [energy], 1d-7)
      call expect_near("the atoms' energies", energies, [energy, energy]/2, 1d-7)
      call expect_near("the charge's field", fields(:, 2), pull, 1d-7)
      call expect_near("its gradient along x", gradients(:, 1, 2), &
                       [1, 0, 0]/3d0**3 - 3*r(1)*r/3**5, 1d-7)
      call expect_near("the atoms' virials", [sum(virials, dim=3)], [result%virial], 1d-7)
      call coulomb_destroy(system)
   end subroutine

   ! With equal widths w, the energy is -erf(r / 2w) / r.
   subroutine test_two_gaussians_follow_their_widths()
      real(c_double), target :: widths(2), derivatives(2)
      type(coulomb_description) :: clouds
      type(coulomb_result) :: result
      type(c_ptr) :: system
      widths = 0.5d0
      clouds = two_ions()
      clouds%widths = c_loc(widths)
      clouds%outputs = COULOMB_OUTPUT_WIDTH_DERIVATIVES
      call must(coulomb_create(connection, clouds, coulomb_options(tolerance=1d-8), system))
      widths = 1.5d0
      call must(coulomb_evaluate(system, coulomb_step( &
                                 widths=c_loc(widths), width_derivatives=c_loc(derivatives), &
                                 flags=COULOMB_STEP_ENERGY), result))
      call expect_near("the Gaussians' energy", [result%energy], [-erf(1d0)/3], 1d-7)
      call expect_near("its derivatives", derivatives, &
                       [1, 1]*2*exp(-1d0)/(9*sqrt(acos(-1d0))), 1d-7)
      call coulomb_destroy(system)
   end subroutine

   subroutine test_a_chain_has_its_madelung_energy()
      real(c_double), target :: cell(3, 3)
      type(coulomb_description) :: chain
      type(coulomb_result) :: result
      type(c_ptr) :: system
      cell = 0
      cell(:, 2) = 2*dimer(:, 2)
      chain = two_ions()
      chain%cell = c_loc(cell)
      chain%boundary = COULOMB_BOUNDARY_WIRE_B
      call must(coulomb_create(connection, chain, coulomb_options(tolerance=1d-8), system))
      call must(coulomb_evaluate(system, coulomb_step(flags=COULOMB_STEP_ENERGY), result))
      call expect_near("the chain's energy", [result%energy], [-2*log(2d0)/3], 1d-7)
      call coulomb_destroy(system)
   end subroutine

   ! With charges q and -q, the energy is q**2 (hardness - 1/3) - voltage q.
   subroutine test_two_electrodes_charge_with_their_voltage()
      real(c_double), target :: electronegativities(2) = 0, hardnesses(2) = 2
      real(c_double), target :: potentials(2), solved(2), total
      integer(c_int32_t), target :: groups(2)
      type(coulomb_description) :: capacitor
      type(coulomb_step) :: step
      type(coulomb_result) :: result
      type(c_ptr) :: system
      groups = [0, 1]
      potentials = [1, 0]
      total = 0
      capacitor = two_ions()
      capacitor%electronegativities = c_loc(electronegativities)
      capacitor%hardnesses = c_loc(hardnesses)
      capacitor%group_count = 2
      capacitor%groups = c_loc(groups)
      capacitor%group_potentials = c_loc(potentials)
      capacitor%total_charge = c_loc(total)
      call must(coulomb_create(connection, capacitor, coulomb_options(tolerance=1d-8), system))
      potentials = [2, 0]
      step = coulomb_step(group_potentials=c_loc(potentials), solved_charges=c_loc(solved), &
                          flags=COULOMB_STEP_ENERGY)
      call must(coulomb_evaluate(system, step, result))
      call expect_near("the electrodes' charges", solved, [0.6d0, -0.6d0], 1d-7)
      call expect_near("the capacitor's energy", [result%energy], [-0.6d0], 1d-7)
      call expect("the iterations are counted", result%iterations > 0)
      solved = -1
      call expect("a negative hardness has no minimum", COULOMB_E_SOLVER == &
                  coulomb_evaluate(system, coulomb_step(hardnesses=c_loc(solved))))
      call expect_text(coulomb_status_name(COULOMB_E_SOLVER), "solver")
      call coulomb_destroy(system)

      groups = [COULOMB_FIXED_CHARGE, 0]
      total = 0.25d0
      capacitor%group_count = 1
      capacitor%group_charges = c_loc(total)
      capacitor%total_charge = c_null_ptr
      call must(coulomb_create(connection, capacitor, coulomb_options(tolerance=1d-8), system))
      call must(coulomb_evaluate(system, coulomb_step(solved_charges=c_loc(solved))))
      call expect_near("a fixed charge and a group's total", solved, [charges(1), total], 1d-7)
      call coulomb_destroy(system)
   end subroutine

   subroutine test_a_charge_induces_a_dipole()
      real(c_double), target :: polarizabilities(2) = [0, 2], solved(3, 2), field(3)
      type(coulomb_description) :: sites
      type(coulomb_result) :: result
      type(c_ptr) :: system
      sites = two_ions()
      field = 0
      sites%polarizabilities = c_loc(polarizabilities)
      sites%external_field = c_loc(field)
      call must(coulomb_create(connection, sites, &
                               coulomb_options(tolerance=1d-8, max_iterations=20), system))
      call must(coulomb_evaluate(system, coulomb_step(solved_dipoles=c_loc(solved), &
                                                      flags=COULOMB_STEP_ENERGY), result))
      call expect_near("the induced dipoles", [solved], [0*pull, 2*pull], 1d-7)
      call expect_near("the polarised energy", [result%energy, result%energy_solver], &
                       [-1/3d0 - 1/81d0, 1/81d0], 1d-7)
      field = [0d0, 0d0, 0.5d0]
      call must(coulomb_evaluate(system, coulomb_step(external_field=c_loc(field), &
                                                      solved_dipoles=c_loc(solved))))
      call expect_near("a dipole in an external field", solved(:, 2), 2*(pull + field), 1d-7)
      call coulomb_destroy(system)
   end subroutine

   subroutine test_members_bring_patches()
      integer(c_int32_t), target :: indices(2) = [0, 1]
      real(c_double), target :: forces(3, 2)
      type(coulomb_description) :: shared
      type(coulomb_result) :: result
      type(c_ptr) :: second, systems(2)
      integer(c_int64_t) :: token
      integer :: m
      shared = two_ions()
      shared%members = 2
      call must(coulomb_create(connection, shared, system=systems(1)))
      call must(coulomb_get_token(systems(1), token))
      call must(coulomb_connect(connection=second, endpoint="unix:"//folder//"/socket"))
      call must(coulomb_join(second, token, 1, systems(2)))
      do m = 1, 2
         call must(coulomb_submit(systems(m), coulomb_step( &
                                  atoms=1, indices=c_loc(indices(m)), flags=COULOMB_STEP_ENERGY, &
                                  positions=c_loc(dimer(1, m)), forces=c_loc(forces(1, m)))))
      end do
      do m = 1, 2
         call must(coulomb_wait(systems(m), result))
         call expect_near("a member's energy", [result%energy], [-1/3d0], 1d-4)
      end do
      call expect_near("the members' forces", [forces], [pull, -pull], 1d-4)
      call coulomb_disconnect(second)
      call coulomb_destroy(systems(1))
   end subroutine

   subroutine test_a_batch_holds_one_system_after_another()
      integer(c_int32_t), target :: counts(2) = 2, boundaries(2)
      real(c_double), target :: cells(18), positions(12), all_charges(4), energies(2)
      boundaries = [COULOMB_BOUNDARY_OPEN, COULOMB_BOUNDARY_PERIODIC]
      cells = [0*salt_cell, salt_cell]
      positions = [dimer, salt]
      all_charges = [charges, charges]
      energies = 0
      call must(coulomb_evaluate_batch(connection, coulomb_batch( &
                                       systems=2, coulomb_constant=1, tolerance=1d-8, &
                                       atom_counts=c_loc(counts), boundaries=c_loc(boundaries), &
                                       cells=c_loc(cells), positions=c_loc(positions), &
                                       charges=c_loc(all_charges), energies=c_loc(energies))))
      call expect_near("the batch's energies", energies, [-1/3d0, -madelung], 1d-6)
   end subroutine

   subroutine test_keys_go_to_paths_without_their_padding()
      character(80) :: secret, public
      secret = folder//"/own.key"
      public = folder//"/own.pub"
      call must(coulomb_make_keys(secret, public, "own"))
      call expect("the secret key", remove(trim(secret)//c_null_char) == 0)
      call expect("the public key", remove(trim(public)//c_null_char) == 0)
   end subroutine
end program
