// The daemon's command line: -name=value or --name=value, where the last one wins.
#pragma once

#include <string>

namespace sample {

void ParseFlags(int argc, char** argv);
// The flag's value, or nothing.
std::string Flag(const std::string& name);
int Port(const std::string& name);
// Every flag, in the shape of Impala's /varz?json.
std::string FlagsJson();

}  // namespace sample
