#include "rpc/thrift.h"

#include <stdexcept>

#include "rpc/socket.h"

namespace sample {
namespace {

constexpr unsigned CALL = 0x80010001;
constexpr unsigned REPLY = 0x80010002;

std::string BigEndian(unsigned number, int width) {
  std::string bytes;
  while (width--) bytes += static_cast<char>(number >> 8 * width);
  return bytes;
}

std::string Take(std::string& bytes, size_t count) {
  if (count > bytes.size()) throw std::out_of_range("the Thrift message is cut short");
  std::string front = bytes.substr(0, count);
  bytes.erase(0, count);
  return front;
}

unsigned TakeNumber(std::string& bytes, int width) {
  unsigned number = 0;
  for (unsigned char byte : Take(bytes, width)) number = number << 8 | byte;
  return number;
}

Value::Type TakeType(std::string& bytes) { return static_cast<Value::Type>(TakeNumber(bytes, 1)); }

Value DecodeReply(std::string bytes) {
  bool answered = TakeNumber(bytes, 4) == REPLY;
  Decode(Value::STRING, bytes);  // the method
  Take(bytes, 4);                // the sequence number
  Value result = Decode(Value::STRUCT, bytes);
  if (!answered) throw std::runtime_error(result[1].bytes);
  // Field 0 is the return value, and every other an exception.
  for (const Value& field : result.children) {
    if (field.id != 0) throw std::runtime_error(field[1].bytes);
  }
  return result;
}

}  // namespace

const Value& Value::operator[](short field) const {
  for (const Value& child : children) {
    if (child.id == field) return child;
  }
  throw std::runtime_error("the Thrift struct has no field " + std::to_string(field));
}

Value String(const std::string& text) { return {Value::STRING, text}; }

Value Struct(const std::vector<Value>& fields) { return {Value::STRUCT, "", fields}; }

Value Field(short id, Value value) {
  value.id = id;
  return value;
}

std::string Encode(const Value& value) {
  std::string body;
  for (const Value& child : value.children) {
    if (value.type == Value::STRUCT) body += static_cast<char>(child.type) + BigEndian(child.id, 2);
    body += Encode(child);
  }
  size_t count = value.children.size();
  char item = count ? value.children[0].type : Value::STRING;
  switch (value.type) {
    case Value::STRING: return BigEndian(value.bytes.size(), 4) + value.bytes;
    case Value::STRUCT: return body + '\0';
    case Value::MAP: return std::string(2, item) + BigEndian(count / 2, 4) + body;
    case Value::SET:
    case Value::LIST: return item + BigEndian(count, 4) + body;
    default: return value.bytes;
  }
}

Value Decode(Value::Type type, std::string& bytes) {
  Value value{type};
  switch (type) {
    case Value::BOOL:
    case Value::BYTE: return {type, Take(bytes, 1)};
    case Value::I16: return {type, Take(bytes, 2)};
    case Value::I32: return {type, Take(bytes, 4)};
    case Value::DOUBLE:
    case Value::I64: return {type, Take(bytes, 8)};
    case Value::STRING: return {type, Take(bytes, TakeNumber(bytes, 4))};
    case Value::STRUCT:
      while (Value::Type field = TakeType(bytes)) {
        short id = TakeNumber(bytes, 2);
        value.children.push_back(Field(id, Decode(field, bytes)));
      }
      return value;
    case Value::MAP:
    case Value::SET:
    case Value::LIST:
      Value::Type first = TakeType(bytes);
      Value::Type second = type == Value::MAP ? TakeType(bytes) : first;
      for (unsigned left = TakeNumber(bytes, 4); left > 0; --left) {
        value.children.push_back(Decode(first, bytes));
        if (type == Value::MAP) value.children.push_back(Decode(second, bytes));
      }
      return value;
  }
  throw std::runtime_error("unknown Thrift type");
}

Value Call(int port, const std::string& method, const std::vector<Value>& arguments) {
  Value numbered = Struct({});
  for (const Value& argument : arguments) {
    numbered.children.push_back(Field(numbered.children.size() + 1, argument));
  }
  Socket server = Socket::Connect(port);
  server.Write(BigEndian(CALL, 4) + Encode(String(method)) + BigEndian(0, 4) + Encode(numbered));
  // The transport has no frames: a reply is whole once it decodes.
  for (std::string reply, more; !(more = server.Read(65536)).empty();) {
    try {
      return DecodeReply(reply += more);
    } catch (const std::out_of_range&) {
    }
  }
  throw std::runtime_error(method + " got no reply");
}

}  // namespace sample
