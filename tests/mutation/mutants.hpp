// Small faults put into a kernel's PTX, each as if one line of its CUDA source had been changed.
#pragma once

#include <string>
#include <vector>

#include "sim/ptx/module.hpp"

namespace b200sim::mutation {

struct Edit {
  size_t offset = 0;
  size_t length = 0;
  std::string text;
};

struct Mutant {
  std::string change;       ///< "drop-wait", "double-b-sbo"
  std::string place;        ///< "04_warp_specialization.cu:118"
  std::string source;       ///< that line, then each line inlined into it but the PTX wrappers', joined by " > "
  std::vector<Edit> edits;  ///< by offset; one for each copy that unrolling made
};

/// In the order of the kernel's instructions.
std::vector<Mutant> find_mutants(const ptx::Module& module, const ptx::Function& kernel);

std::string mutated_text(const ptx::Module& module, const Mutant& mutant);

}  // namespace b200sim::mutation
