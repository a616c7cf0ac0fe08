#include "tests/kernels/support/edited_kernel.hpp"

#include <filesystem>
#include <stdexcept>

#include "tests/support/paths.hpp"

namespace b200sim::test {

AttentionRun simulate_edited(const std::string& kernel_file, const SourceEdit& edit,
                             const std::string& simulator_options, const std::string& arguments) {
  const ScratchFolder folder;
  const AttentionRun original = simulate_b200attn(simulator_options + " --dump-ptx " + folder.path("ptx"), arguments);
  if (original.process.status != 0) throw std::runtime_error("it fails without the edit:\n" + original.process.err);

  std::string source = read_file(source_path(edit.file));
  const size_t at = source.find(edit.from);
  if (at == std::string::npos || at != source.rfind(edit.from)) {
    throw std::runtime_error(edit.file + " does not have exactly one `" + edit.from + "`");
  }
  folder.write(kernel_file, read_file(source_path(kernel_file)));
  folder.write(edit.file, source.replace(at, edit.from.size(), edit.to));
  const std::string module = std::filesystem::directory_iterator(folder.path("ptx"))->path();
  const ProcessResult compiled = run_process(
      {SUPPORT_NVCC, "-std=c++20", "-lineinfo", "-ptx", "-arch=compute_100a", "-I" + folder.path("."),
       "-I" + source_path("."), "-I" + source_path("kernels/include"), folder.path(kernel_file), "-o", module});
  if (compiled.status != 0) throw std::runtime_error(compiled.err);
  return simulate_b200attn(simulator_options + " --ptx-from " + folder.path("ptx"), arguments);
}

}  // namespace b200sim::test
