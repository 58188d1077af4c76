#pragma once

#include <array>

#include "runtimes/own_code.h"

namespace regprof::php {

/// Every file is compiled through the hooks of phar and opcache, which would be charged for the compiler's time.
inline constexpr auto kFileStems =
    std::to_array<std::string_view>({"php", "php-fpm", "php-cgi", "libphp", "phar.so", "opcache.so"});

/// Those of its API, and those of the static functions that most stacks have.
inline constexpr auto kFunctionPrefixes =
    std::to_array<std::string_view>({"zend_", "_zend_", "ZEND_", "zif_", "zim_", "php_", "_php_", "execute_ex",
                                     "execute_internal", "_emalloc", "_efree", "_erealloc", "zval_", "JIT$", "TRACE-"});

inline constexpr OwnCode kOwnCode{"php", kFileStems, kFunctionPrefixes};

}  // namespace regprof::php
