# The only layer that is installed: it holds all those below it, and exports include/regprof/ alone.
regprof_layer(api SHARED USES abi base binary capture export import model perfdata process profile stream symbols)
add_library(regprof::regprof ALIAS regprof_api)
target_link_options(regprof_api PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
target_compile_features(regprof_api PUBLIC cxx_std_20)
target_include_directories(regprof_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# SOVERSION rises only when a released binary could no longer run: see docs/library.md.
set_target_properties(regprof_api PROPERTIES OUTPUT_NAME regprof EXPORT_NAME regprof
                                             VERSION ${PROJECT_VERSION} SOVERSION 0)
