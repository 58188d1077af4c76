# ruby_scenes.rb SCENE: one situation that a profiler can get wrong.

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def spin(seconds)
  deadline = cpu_time + seconds
  while cpu_time < deadline
    count = 0
    count += 1 while count < 20_000
  end
end

def descend(depth) = depth.zero? ? spin(0.6) : descend(depth - 1)
def deep = descend(999)

def callback = [1].sort_by { spin(0.3) }

def compress(text) = Zlib::Deflate.deflate(text, 9)

# zlib runs without the GVL.
def threads
  require "zlib"
  text = Random.new(1).bytes(200_000).unpack1("H*")
  # All of zlib's samples must have their frames, which the first ones of a process and of a thread lack.
  spin(0.3)
  thread = Thread.new do
    nil while cpu_time < 0.03
    compress(text) while cpu_time < 0.35
  end
  spin(0.15)
  thread.join
end

def fibers = Fiber.new { spin(0.3) }.resume

# BPF samples a thread with so large a stack less often.
def ractors = Ractor.new { spin(0.5) }.then { |ractor| ractor.respond_to?(:take) ? ractor.take : ractor.value }

def in_child = spin(0.4)
def forks = Process.wait(fork { in_child })

def nap = sleep(0.3)

def waits
  spin(0.5)
  nap
end

def server
  puts "ready"
  $stdout.flush
  loop { spin(1) }
end

# Each method's code is freed before the next is made, which then gets its address.
def reuse
  60.times do |turn|
    name = turn.odd? ? "odd_" : "even"
    scope = Object.new
    scope.instance_eval("def #{name} = spin(0.01)", "<#{name}>", 2 + turn % 2)
    turn.odd? ? run_odd(scope) : run_even(scope)
    GC.start
  end
end

def run_odd(scope) = scope.odd_
def run_even(scope) = scope.even

module Shop
  module Tax
    def self.rate = yield
    def <=>(other) = other.call
  end

  Item = Class.new do
    @label = "Wrong".freeze
    def größe = yield
  end

  class Cart
    include Tax
    define_method(:made) { |&block| block.call }

    class << self
      def build
        raise "no"
      rescue RuntimeError
        [1].each_index { [2].each_index { yield } }
      end
    end
  end
end

# Its call is far enough into the bytecode to be in a later block of the index of lines.
eval("def long_method\n#{"count = 1\n" * 400}yield count\nend", binding, "long.rb", 1)

def names
  nameless = Class.new { def nameless = yield }.new
  cart = Shop::Cart.new
  Shop::Cart.build do
    cart <=> lambda do
      Shop::Tax.rate do
        cart.made do
          Shop::Item.new.größe do
            nameless.nameless { long_method { tell_and_spin } }
          end
        end
      end
    end
  end
end

def tell_and_spin
  # Before 3.4, a rescue clause is listed as well as the method that it is in.
  places = caller_locations.reverse.slice_when { |_, inner| !inner.label.start_with?("rescue") }.map(&:last)
  places.reject! { |place| place.label.end_with?("each_index") }
  File.write("backtrace", places.map { |place| "#{place.path}:#{place.lineno}\n" }.join)
  spin(0.3)
end

__send__(ARGV[0])
