# Its true stacks are in the comments: see KnownScript. The argument is how many CPU seconds to run for.

# Some bodies run only once, so the recorder has time to find the interpreter before them.
sleep(0.3) #: root <main>

module Pricing #: root <main>|<module:Pricing> -> <module:Pricing>
  def tax(price) #: Pricing#tax|<module:Pricing>
    price * 7 % 1009 #: Pricing#tax
  end #: Pricing#tax
  sum = 0 #: <module:Pricing>
  sum += 1 while sum < 1_000_000 #: <module:Pricing>
end #: <module:Pricing>

class Cart #: root <main>|<class:Cart> -> <class:Cart>
  include Pricing #: <class:Cart>
  @made = 0 #: <class:Cart>
  @made += 1 while @made < 500_000 #: <class:Cart>

  def self.build(count) #: Cart.build|<class:Cart>
    cart = new #: Cart.build
    count += 1 while count < 2000 #: Cart.build
    cart.add(count) #: Cart.build -> Cart#add
  end #: Cart.build

  def add(count) #: Cart#add|<class:Cart>
    total = 0 #: Cart#add
    count.times do |item| #: Cart#add|block in Cart#add -> block in Cart#add
      total += tax(item) #: block in Cart#add -> Pricing#tax
    end #: block in Cart#add
    self #: Cart#add
  end #: Cart#add

  def sorted(items) #: Cart#sorted|<class:Cart>
    items.sort_by do |item| #: Cart#sorted|block in Cart#sorted -> block in Cart#sorted
      item.to_s.match?(/7+$/) ? 0 : tax(item) #: block in Cart#sorted -> Pricing#tax
    end #: block in Cart#sorted
  end #: Cart#sorted
end #: <class:Cart>

def descend(depth) #: root Object#descend|<main>
  return descend(depth - 1) + 1 if depth > 0 #: Object#descend -> Object#descend

  depth += 1 while depth < 1000 #: Object#descend
  depth #: Object#descend
end #: Object#descend

def fail_with(text) #: root Object#fail_with|<main>
  text =~ /b+/ #: Object#fail_with
  raise ArgumentError, text #: Object#fail_with
end #: Object#fail_with

def recover #: root Object#recover|<main>
  fail_with("abbc" * 50) #: Object#recover -> Object#fail_with
rescue ArgumentError #: Object#recover
  descend(3) #: Object#recover -> Object#descend
end #: Object#recover

numbers = Enumerator.new do |out| #: root <main>|block in <main> -> block in <main>
  out << descend(5) while out #: root block in <main> -> Object#descend
end #: root block in <main>

items = (1..300).to_a #: root <main>
deadline = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + Float(ARGV[0]) #: root <main>
while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < deadline #: root <main>
  cart = Cart.build(0) #: root <main> -> Cart.build
  cart.sorted(items) #: root <main> -> Cart#sorted
  descend(40) #: root <main> -> Object#descend
  recover #: root <main> -> Object#recover
  numbers.next #: root <main>
end #: root <main>
