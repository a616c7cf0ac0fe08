#pragma once

#include <stdexcept>
#include <string>

namespace b200sim::host {

struct NoTemporaryFolder : std::runtime_error {
  static constexpr const char* kCause = "cannot make a temporary folder";
  static constexpr const char* kCure = "set TMPDIR to a folder that you can write to";
  NoTemporaryFolder() : runtime_error(std::string(kCause) + "; " + kCure) {}
};

/// A folder that lasts as long as this object. It is in TMPDIR or, where that cannot be used, in /tmp.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  /// Absolute, so that it survives a change of working directory.
  std::string path(const std::string& name) const { return root_ + '/' + name; }

 private:
  std::string root_;
};

}  // namespace b200sim::host
