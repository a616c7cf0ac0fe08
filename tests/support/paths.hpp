#pragma once

#include <string>

namespace b200sim::test {

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
inline std::string tool(const std::string& name) { return build_path("bin/" + name); }
inline std::string test_program(const std::string& name) { return build_path("tests/programs/" + name); }

std::string read_file(const std::string& path);

/// A folder that lasts as long as this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string path(const std::string& name) const { return root_ + "/" + name; }
  /// Returns the new file's path.
  std::string write(const std::string& name, const std::string& content) const;

 private:
  std::string root_;
};

}  // namespace b200sim::test
