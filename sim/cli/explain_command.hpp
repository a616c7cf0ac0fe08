#pragma once

#include <string>

namespace b200sim::cli {

struct ExplainOptions {
  std::string code;
  bool list = false;
  bool json = false;
};

int explain_command(const ExplainOptions& options);

}  // namespace b200sim::cli
