// Runs its argument as PHP code, in libphp.

int php_embed_init(int argc, char** argv);
void php_embed_shutdown(void);
int zend_eval_string(const char* code, void* result, const char* name);
// PHP's macros make an embedder use this variable, and the linker then moves it out of the library.
extern volatile char executor_globals[];

int main(int argc, char** argv) {
  (void)executor_globals[0];
  if (argc != 2 || php_embed_init(argc, argv) != 0) return 1;
  const int status = zend_eval_string(argv[1], 0, "embedded");
  php_embed_shutdown();
  return status != 0;
}
