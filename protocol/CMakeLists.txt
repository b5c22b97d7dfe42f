add_library(protocol STATIC
  batch.c endpoint.c fault.c fields.c framing.c key_file.c message.c msgpack_guard.c record_codec.c
  region.c schema.c validate.c validate_options.c)
target_link_libraries(protocol PUBLIC project_settings PkgConfig::MSGPACK PRIVATE PkgConfig::ZEROMQ)
