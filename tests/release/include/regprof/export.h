#pragma once

/// Marks what the shared library exports. All else in it is private, and free to change.
#define REGPROF_API __attribute__((visibility("default")))
