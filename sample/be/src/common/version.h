// What bin/gen_build_version.py stamps into version.cc.
#pragma once

namespace sample {

extern const char* const VERSION;
extern const char* const GIT_HASH;
extern const char* const BUILD_TIME;

}  // namespace sample
