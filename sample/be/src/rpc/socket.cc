#include "rpc/socket.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace sample {
namespace {

long Check(long result, const std::string& action) {
  if (result < 0) throw std::runtime_error("cannot " + action + ": " + strerror(errno));
  return result;
}

sockaddr_in Loopback(int port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}}; }

}  // namespace

Socket::Socket(int fd) : fd_(Check(fd, "open a socket")) {}

Socket::~Socket() {
  if (fd_ >= 0) close(fd_);
}

Socket Socket::Connect(int port) {
  Socket client(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = Loopback(port);
  Check(connect(client.fd_, reinterpret_cast<sockaddr*>(&address), sizeof address),
      "connect to port " + std::to_string(port));
  return client;
}

Socket Socket::Listen(int port) {
  Socket server(socket(AF_INET, SOCK_STREAM, 0));
  int reuse = 1;
  setsockopt(server.fd_, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  sockaddr_in address = Loopback(port);
  Check(bind(server.fd_, reinterpret_cast<sockaddr*>(&address), sizeof address),
      "bind port " + std::to_string(port));
  Check(listen(server.fd_, SOMAXCONN), "listen");
  return server;
}

Socket Socket::Accept() const { return Socket(accept(fd_, nullptr, nullptr)); }

void Socket::Write(const std::string& bytes) const {
  for (size_t sent = 0; sent < bytes.size();) {
    sent += Check(send(fd_, bytes.data() + sent, bytes.size() - sent, MSG_NOSIGNAL), "send");
  }
}

std::string Socket::Read(size_t limit) const {
  std::string bytes(limit, '\0');
  bytes.resize(Check(recv(fd_, bytes.data(), limit, 0), "receive"));
  return bytes;
}

}  // namespace sample
