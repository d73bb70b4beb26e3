#include "service/flags.h"

#include <map>
#include <stdexcept>

#include "common/text.h"

namespace sample {

static std::map<std::string, std::string> flags = {
    {"use_local_catalog", "true"}, {"catalog_topic_mode", "minimal"}};

void ParseFlags(int argc, char** argv) {
  for (std::string argument : Strings(argv + 1, argv + argc)) {
    argument.erase(0, argument.find_first_not_of('-'));
    size_t equals = argument.find('=');
    flags[argument.substr(0, equals)] =
        equals == std::string::npos ? "true" : argument.substr(equals + 1);
  }
}

std::string Flag(const std::string& name) { return flags.count(name) ? flags.at(name) : ""; }

int Port(const std::string& name) {
  if (Flag(name).empty()) throw std::runtime_error("the flag -" + name + " is missing");
  return std::stoi(Flag(name));
}

std::string FlagsJson() {
  Strings entries;
  for (const auto& [name, value] : flags) {
    entries.push_back("{\"name\":" + JsonString(name) + ",\"current\":" + JsonString(value) + "}");
  }
  return "{\"flags\":[" + Join(entries, ",") + "]}";
}

}  // namespace sample
