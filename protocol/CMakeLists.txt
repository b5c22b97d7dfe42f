add_library(protocol STATIC
  model/fault.c model/fields.c model/schema.c model/validate_options.c wire/batch.c wire/endpoint.c
  wire/framing.c wire/key_file.c wire/message.c wire/msgpack_guard.c wire/record_codec.c
  wire/region.c wire/validate.c)
target_link_libraries(protocol PUBLIC project_settings PkgConfig::MSGPACK PRIVATE PkgConfig::ZEROMQ)
