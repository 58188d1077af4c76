regprof_layer(store USES base export model perfdata profile query runtimes stream terminal
              LIBRARIES absl::random_random ${CMAKE_DL_LIBS})
# libcurl is loaded on first use, and xxHash is compiled in, so only their headers are needed here.
target_include_directories(regprof_store SYSTEM PRIVATE ${CURL_HEADERS} ${libxxhash_INCLUDE_DIRS})
