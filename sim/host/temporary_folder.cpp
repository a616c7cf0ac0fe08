#include "sim/host/temporary_folder.hpp"

#include <cstdlib>
#include <filesystem>

namespace b200sim::host {

TemporaryFolder::TemporaryFolder() {
  const char* const parents[] = {std::getenv("TMPDIR"), "/tmp"};
  for (const char* parent : parents) {
    if (parent == nullptr || *parent == '\0') continue;
    root_ = std::filesystem::absolute(parent) / "b200sim-XXXXXX";
    if (mkdtemp(root_.data()) != nullptr) return;
  }
  throw NoTemporaryFolder();
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

}  // namespace b200sim::host
