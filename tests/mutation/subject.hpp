// One of b200attn's kernels, and the runs of it that try its mutants.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/mutation/mutants.hpp"

namespace b200sim::mutation {

struct Verdict {
  enum class Kind : uint8_t {
    error,
    warning,        ///< and no error
    same_results,   ///< no finding, and the results pass
    wrong_results,  ///< no finding, and they do not
    broken,         ///< the run stopped for some other reason
  };
  Kind kind = Kind::broken;
  std::vector<std::string> findings;  ///< "race/copy-in-flight"
  std::string report;

  bool is_found() const { return kind == Kind::error || kind == Kind::warning; }
};

class Subject {
 public:
  /// `kernel` as b200attn's --kernel takes it. Throws std::runtime_error unless it runs clean.
  explicit Subject(std::string kernel);

  const std::string& name() const { return kernel_; }
  const std::vector<Mutant>& mutants() const { return mutants_; }
  /// Under --strict; a mutant that the first run does not expose gets two more schedules.
  Verdict try_mutant(const Mutant& mutant) const;

 private:
  std::string kernel_;
  std::string file_name_;  ///< of its module, under --ptx-from
  std::unique_ptr<ptx::Module> module_;
  std::vector<Mutant> mutants_;
};

/// The ladder's stages as its folder has them, then "general".
std::vector<std::string> all_kernels();

}  // namespace b200sim::mutation
