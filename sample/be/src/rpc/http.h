// Just enough HTTP/1.0 for the daemons and WebHDFS: GET, on loopback.
#pragma once

#include <string>

namespace sample {

struct Reply {
  int status;
  std::string body;
};

// Gets the path and the decoded query. An exception becomes a reply with status 500.
using Handler = Reply (*)(const std::string& path, const std::string& query);

// Binds the port, then answers in the background for as long as the process lives.
void Serve(int port, Handler handler);
// The body of a successful reply, after redirects. Any other reply throws its body.
std::string Get(int port, const std::string& target);
std::string PercentEncode(const std::string& text);

}  // namespace sample
