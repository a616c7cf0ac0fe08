#include "tests/mutation/survivors.hpp"

#include <fnmatch.h>

#include <sstream>
#include <stdexcept>

namespace b200sim::mutation {

std::vector<Excuse> read_excuses(const std::string& text) {
  std::vector<Excuse> excuses;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("equivalent: ") || line.starts_with("missed: ")) {
      excuses.push_back({line.starts_with("equivalent"), line.substr(line.find(' ') + 1)});
    } else if (line.starts_with("  ") && !excuses.empty()) {
      excuses.back().patterns.push_back(line.substr(2));
    } else {
      throw std::runtime_error("survivors.txt: this is neither a reason nor an indented pattern under one: " + line);
    }
  }
  return excuses;
}

std::string title_of(const std::string& kernel, const Mutant& mutant) {
  return kernel + ' ' + mutant.change + ' ' + mutant.source;
}

const Excuse* find_excuse(const std::vector<Excuse>& excuses, const std::string& title, Verdict::Kind verdict) {
  if (verdict == Verdict::Kind::broken) return nullptr;
  for (const Excuse& excuse : excuses) {
    if (excuse.is_equivalent && verdict != Verdict::Kind::same_results) continue;
    for (const std::string& pattern : excuse.patterns) {
      if (fnmatch(pattern.c_str(), title.c_str(), FNM_EXTMATCH) == 0) return &excuse;
    }
  }
  return nullptr;
}

}  // namespace b200sim::mutation
