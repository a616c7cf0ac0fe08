// The list of mutants that get no finding, and why.
#pragma once

#include <string>
#include <vector>

#include "tests/mutation/subject.hpp"

namespace b200sim::mutation {

struct Excuse {
  bool is_equivalent = false;  ///< else a real fault that the checks miss
  std::string reason;
  std::vector<std::string> patterns;
};

/// Takes the text of survivors.txt. Throws std::runtime_error at a line that it does not understand.
std::vector<Excuse> read_excuses(const std::string& text);

/// What the patterns are matched against: "KERNEL CHANGE SOURCE".
std::string title_of(const std::string& kernel, const Mutant& mutant);

/// Null if there is none. A mutant with wrong results is never equivalent.
const Excuse* find_excuse(const std::vector<Excuse>& excuses, const std::string& title, Verdict::Kind verdict);

}  // namespace b200sim::mutation
