// Written by scripts/layouts/php. A row is {100 * major + minor, php_offsets}.
// That of 8.3 was worked out from the declarations in its source, and has not been tried on a build.
{802, {488, 80, 88, 152, 72, 56, 152}},
{803, {488, 76, 80, 144, 72, 56, 152}},
{804, {488, 96, 104, 168, 88, 56, 152}},
{805, {512, 96, 104, 168, 88, 56, 152}},
