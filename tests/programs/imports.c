// A library that needs no headers and no libc, so that any target can be built. It calls through three PLT stubs.
void first_import(void);
void second_import(void);
void third_import(void);
void (*volatile taken)(void);

void caller(void) {
  first_import();
  second_import();
  taken = third_import;
  third_import();
  taken = 0;
}
