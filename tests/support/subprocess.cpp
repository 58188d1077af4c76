#include "support/subprocess.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "support/paths.h"

namespace regprof::test {
namespace {

constexpr uid_t kNobody = 65534;

std::string captured_text(const FileDescriptor& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get())).value_or("");
}

/// Appending keeps writes whole when several processes share the file.
FileDescriptor capture_file() {
  FileDescriptor file(memfd_create("output", MFD_CLOEXEC));
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

[[noreturn]] void become(Arguments command, RunOptions options, int out, int err) {
  setpgid(0, 0);
  dup2(open(options.input_file.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  unsetenv("DEBUGINFOD_URLS");
  for (std::string& assignment : options.environment) putenv(assignment.data());
  if (!options.folder.empty() && chdir(options.folder.c_str()) != 0) _exit(126);
  if (options.unprivileged && geteuid() == 0) {
    if (setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 || setuid(kNobody) != 0) _exit(126);
  }
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  perror(argv[0]);
  _exit(127);
}

std::string checked_output(const std::string& program, RunResult result) {
  if (result.status == 0) return std::move(result.out);
  throw std::runtime_error(fmt::format("{} ended with status {}:\n{}", program, result.status, result.err));
}

}  // namespace

Subprocess::Subprocess(const Arguments& command, const RunOptions& options)
    : out_(capture_file()), err_(capture_file()), pid_(fork()) {
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ == 0) become(command, options, out_.get(), err_.get());
  setpgid(pid_, pid_);
}

Subprocess::~Subprocess() {
  if (pid_ < 0) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Subprocess::wait_for_output(std::string_view text) const {
  for (int attempt = 0; attempt < 6000; ++attempt) {
    if ((captured_text(out_) + captured_text(err_)).find(text) != std::string::npos) return true;
    usleep(10'000);
  }
  return false;
}

RunResult Subprocess::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), captured_text(out_), captured_text(err_)};
}

RunResult run(const Arguments& command, const RunOptions& options) { return Subprocess(command, options).wait(); }

std::string output_of(const Arguments& command, const RunOptions& options) {
  return checked_output(command.front(), run(command, options));
}

std::string regprof_path() { return build_path("regprof"); }

RunResult run_regprof(Arguments arguments, const RunOptions& options) {
  const TempDir folder;
  if (options.unprivileged) std::filesystem::copy_file(regprof_path(), folder / "regprof");
  arguments.insert(arguments.begin(), options.unprivileged ? folder / "regprof" : regprof_path());
  return run(arguments, options);
}

std::string regprof_output(Arguments arguments, const RunOptions& options) {
  return checked_output("regprof", run_regprof(std::move(arguments), options));
}

bool has_program(const std::string& name) { return run({"sh", "-c", "command -v \"$0\"", name}).status == 0; }

std::string compile(const std::string& source, const Arguments& flags, const std::string& compiler) {
  std::string recipe = compiler + read_file(source_path(source)).value();
  for (const std::string& flag : flags) recipe += " " + flag;
  const std::string folder = build_path(fmt::format("test-programs/{:x}", std::hash<std::string>{}(recipe)));
  std::string program = folder + "/" + std::filesystem::path(source).stem().string();
  if (std::filesystem::exists(program)) return program;

  // Tests run side by side. The first finished build stays, since another test may be recording it already.
  std::filesystem::create_directories(folder);
  const std::string draft = fmt::format("{}.{}", program, getpid());
  Arguments command{compiler, source_path(source), "-o", draft};
  command.insert(command.end(), flags.begin(), flags.end());
  // The versioned g++-multilib lacks the link to the kernel's headers, which are the same for both widths.
  if (std::ranges::count(flags, "-m32") != 0) command.emplace_back("-idirafter/usr/include/x86_64-linux-gnu");
  output_of(command);
  std::error_code lost_the_race;
  std::filesystem::create_hard_link(draft, program, lost_the_race);
  std::filesystem::remove(draft);
  return program;
}

}  // namespace regprof::test
