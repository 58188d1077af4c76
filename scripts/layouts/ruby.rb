#!/usr/bin/env ruby
# frozen_string_literal: true

# Writes src/runtimes/ruby/layouts.inc:  scripts/layouts/ruby.rb RUBY... >src/runtimes/ruby/layouts.inc
#
# From 3.3 on, Ruby installs no header with the VM's structs. So each interpreter makes objects whose contents it knows,
# and finds those contents in its own memory. It also checks the offsets that bpf_layout.h has for all versions.
# It needs nm, and a build that has its symbol table, such as conda-forge's.

require "objspace"

MEMORY = File.open("/proc/self/mem", "rb")
TYPE_BITS = 0xf01f
ISEQ_TYPE = 0x701a

def bytes(address, size)
  MEMORY.pread(size, address)
rescue SystemCallError, RangeError, EOFError
  "\0" * size
end

def word(address) = bytes(address, 8).unpack1("Q").to_i
def half(address) = bytes(address, 4).unpack1("L").to_i
def address_of(object) = ObjectSpace.dump(object)[/"address":"(0x\h+)"/, 1].hex
def check(what, is_true) = is_true || abort("Ruby #{RUBY_VERSION}: #{what} is not as expected")

# The offset of the first word that the block accepts.
def search(start, size) = (0...size).step(8).find { |offset| yield word(start + offset) }
def find(what, start, size, &block) = search(start, size, &block).tap { |offset| check(what, offset) }

# The pointer that the block accepts in an object's C struct, which is inside the object or else behind a pointer.
def wrapped(object, &block)
  start = address_of(object)
  data = [word(start + 32), word(start + 24), start].find { |at| search(at, 80, &block) }
  check("a #{object.class}", data)
  word(data + search(data, 80, &block))
end

def library = File.readlines("/proc/self/maps").find { |line| line.include?("/libruby") }.split
def symbols = @symbols ||= IO.popen(["nm", library.last], &:readlines).to_h { |line| line.split.values_at(-1, 0) }
def variable(name) = library.first.hex + symbols.fetch(name).hex

def string_offsets
  short = "abc".dup
  long = "x" * 4000
  check("a long string", word(address_of(long)) & 0x2000 != 0 && word(address_of(long) + 16) == long.size &&
                         bytes(word(address_of(long) + 24), 3) == "xxx")
  { embedded_text: bytes(address_of(short), 40).index("abc") }
end

def iseq_offsets
  code = RubyVM::InstructionSequence.compile("a = 1\nb = a\nc = b\n", "probe.rb", "probe.rb", 12_345)
  iseq = wrapped(code) { |at| word(at) & TYPE_BITS == ISEQ_TYPE }
  body = word(iseq + 16)
  path = find("an iseq's path", body, 256) { |at| at == address_of(code.path) }
  check("an iseq's label", word(body + path + 16) == address_of(code.label))
  lines = find("the table of lines", body, 256) { |at| half(at) == 12_345 }
  count = half(body + lines + 16)
  check("a line's entry", count.between?(3, 9) && half(word(body + lines) + 12 * (count - 1)) == 12_347)
  check("the index of lines", word(word(body + lines + 24)) & 0x7f == 1)
  { body_location: path, body_lines: lines }
end

# The main thread's VM stack ends with a dummy frame, which has <main> before it.
def frame_offsets
  context = wrapped(Thread.current) do |at|
    word(at + 8) < 1 << 24 && (word(at + 16) - word(at)).between?(1000, 8 * word(at + 8))
  end
  stack_end = word(context) + 8 * word(context + 8)
  magic = ->(frame) { word(word(frame + 32)) & 0x7fff0001 }
  size = (40..128).step(8).find { |step| [1, 2].map { |n| magic[stack_end - n * step] } == [0x79990001, 0x77770001] }
  check("a control frame", size && word(word(stack_end - 2 * size + 16)) & TYPE_BITS == ISEQ_TYPE)
  { frame_bytes: size }
end

class Probe; end

def class_offsets
  probe = address_of(Probe)
  name = address_of(Probe.name)
  singleton = address_of(Probe.singleton_class)
  found = { singleton_flag: word(singleton) & ~word(probe) & 0x3000 }
  if (path = search(probe, 160) { |at| at == name })
    attached = find("an attached object", singleton, 160) { |at| at == probe }
    return found.merge(class_path: path, class_attached: attached)
  end
  if (values = search(probe, 160) { |at| word(at) == name })
    # The root shape is the first in the list, and has no parent.
    vm = word(variable("ruby_current_vm_ptr"))
    shapes = find("the shapes", vm, 4096) { |at| half(at + 28) == 0xffffffff && half(at + 60) == 0 && word(at) != 0 }
    check("a class's shape", half(word(vm + shapes) + 32 * half(probe + 4) + 16) == 1)
    return found.merge(class_values: values, vm_shapes: shapes)
  end
  found.merge(class_table: find("a class's variables", word(probe + 24), 64) { |at| word(word(at + 48) + 16) == name })
end

def array_items(array) = word(array) & 0x2000 != 0 ? array + 16 : word(array + 32)

# An operator's ID is its character. The table has a string and a symbol for each.
def symbol_offsets
  plus = address_of(:+.name)
  { symbols_ids: find("the names of IDs", variable("ruby_global_symbols"), 32) do |at|
    word(at) & 0x1f == 7 && word(array_items(word(array_items(at))) + 16 * "+".ord) == plus
  end }
end

def check_method_entry
  entry = wrapped(1.method(:+)) { |at| word(at) & TYPE_BITS == 0x601a && word(at + 24) == "+".ord }
  check("a method entry", word(entry + 32) == address_of(Integer) && word(word(entry + 16) + 32) == "+".ord &&
                          word(word(entry + 16) + 8) == variable("rb_int_plus"))
end

if ARGV == ["--probe"]
  GC.disable
  check_method_entry
  fields = frame_offsets.merge(iseq_offsets, string_offsets, class_offsets, symbol_offsets)
  rows = fields.map { |name, offset| ".#{name} = #{offset}" }.each_slice(4).map { |row| row.join(", ") }
  puts "{#{RUBY_VERSION.split(".").first(2).join(", ")},\n {#{rows.join(",\n  ")}}},"
else
  abort "usage: #{$PROGRAM_NAME} RUBY..." if ARGV.empty?
  puts "// Written by scripts/layouts/ruby.rb."
  $stdout.flush
  ARGV.each { |ruby| system(ruby, __FILE__, "--probe", exception: true) }
end
