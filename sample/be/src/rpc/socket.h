// TCP on the loopback interface. Every failure throws std::runtime_error.
#pragma once

#include <string>

namespace sample {

class Socket {
 public:
  static Socket Connect(int port);
  static Socket Listen(int port);
  Socket(Socket&& other) : fd_(other.fd_) { other.fd_ = -1; }
  ~Socket();

  Socket Accept() const;
  void Write(const std::string& bytes) const;
  // At most `limit` bytes, and none at the end of the stream.
  std::string Read(size_t limit) const;

 private:
  explicit Socket(int fd);
  int fd_;
};

}  // namespace sample
