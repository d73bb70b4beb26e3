#include "rpc/http.h"

#include <cstdio>
#include <stdexcept>
#include <thread>

#include "common/text.h"
#include "rpc/socket.h"

namespace sample {
namespace {

constexpr char END_OF_HEAD[] = "\r\n\r\n";
constexpr size_t CHUNK = 65536;

std::string PercentDecode(const std::string& text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%') {
      decoded += static_cast<char>(std::stoi(text.substr(i + 1, 2), nullptr, 16));
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

Reply Dispatch(const std::string& request, Handler handler) {
  try {
    Strings target = Split(Split(request, ' ').at(1), '?');
    return handler(target.at(0), target.size() > 1 ? PercentDecode(target[1]) : "");
  } catch (const std::exception& error) {
    return {500, error.what()};
  }
}

void Answer(Socket client, Handler handler) {
  try {
    std::string request;
    while (request.find(END_OF_HEAD) == std::string::npos) {
      std::string more = client.Read(CHUNK);
      if (more.empty()) return;
      request += more;
    }
    Reply reply = Dispatch(request, handler);
    client.Write("HTTP/1.0 " + std::to_string(reply.status) + " -\r\nContent-Length: "
        + std::to_string(reply.body.size()) + END_OF_HEAD + reply.body);
  } catch (const std::exception& error) {
    fprintf(stderr, "A client went away: %s\n", error.what());
  }
}

}  // namespace

void Serve(int port, Handler handler) {
  std::thread([server = Socket::Listen(port), handler] {
    while (true) std::thread(Answer, server.Accept(), handler).detach();
  }).detach();
}

std::string Get(int port, const std::string& target) {
  Socket server = Socket::Connect(port);
  server.Write("GET " + target + " HTTP/1.0\r\nHost: localhost" + END_OF_HEAD);
  std::string reply;
  for (std::string more; !(more = server.Read(CHUNK)).empty();) reply += more;
  int status = std::stoi(reply.substr(reply.find(' ')));
  if (status == 307) {
    // Location: http://HOST:PORT/TARGET
    size_t colon = reply.find(':', reply.find("://") + 1);
    size_t slash = reply.find('/', colon);
    return Get(std::stoi(reply.substr(colon + 1)), Split(reply.substr(slash), '\r')[0]);
  }
  std::string body = reply.substr(reply.find(END_OF_HEAD) + 4);
  if (status != 200) throw std::runtime_error(body);
  return body;
}

std::string PercentEncode(const std::string& text) {
  std::string encoded;
  for (unsigned char c : text) {
    char escape[4];
    snprintf(escape, sizeof escape, "%%%02X", c);
    encoded += escape;
  }
  return encoded;
}

}  // namespace sample
