#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

/// Exits with a status that b200sim itself never uses.
inline void check(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
  std::exit(99);
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define OK(...) CHECK((__VA_ARGS__) == 0)

using Scenarios = std::map<std::string, void (*)()>;

Scenarios driver_scenarios();
