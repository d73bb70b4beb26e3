// Splitting, joining and quoting.
#pragma once

#include <string>
#include <vector>

namespace sample {

using Strings = std::vector<std::string>;

// The pieces between separators. A separator at the very end starts no piece.
Strings Split(const std::string& text, char separator);
std::string Join(const Strings& pieces, const std::string& separator);
std::string JsonString(const std::string& text);

}  // namespace sample
