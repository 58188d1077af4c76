regprof_layer(elf USES abi base
              LIBRARIES PkgConfig::libdeflate PkgConfig::libelf PkgConfig::liblzma PkgConfig::libzstd PkgConfig::zlib
                        ${CMAKE_DL_LIBS})
# Capstone is loaded on first use, so only its headers are needed here.
target_include_directories(regprof_elf SYSTEM PUBLIC ${capstone_INCLUDE_DIRS})
