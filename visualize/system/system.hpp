// Files and child processes.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace b200sim::visualize {

/// Ends the command with this message and exit status 2.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A program that a figure needs is not installed or not built. The other figures can still be drawn.
struct MissingTool : Error {
  using Error::Error;
};

std::string read_text(const std::string& path);
/// Makes the folders on the way.
void write_text(const std::string& path, std::string_view text);
bool file_exists(const std::string& path);

/// The folder that this program is in.
std::string own_folder();

/// Runs a command, without a shell, and returns what it printed. Throws MissingTool, or Error if it fails.
std::string run_program(const std::vector<std::string>& command);

}  // namespace b200sim::visualize
