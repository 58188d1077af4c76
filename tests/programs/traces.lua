-- Runs two compiled loops for arg[1] seconds of CPU time, or once if that is 0.
local turns = tonumber(arg[1]) > 0 and 1000000 or 100
repeat
  local x = 0
  for i = 1, turns do x = x + i % 7 end

  local a, b, c, d, e, f, g, h, j, k, l, m, n, o, p, q, r, s = 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9
  for i = 1, turns do
    a, b, c, d, e, f, g, h, j = a + i, b + a, c + b, d + c, e + d, f + e, g + f, h + g, j + h
    k, l, m, n, o, p, q, r, s = k + j, l + k, m + l, n + m, o + n, p + o, q + p, r + q, s + r
  end
  assert(x + s > 0)
until os.clock() >= tonumber(arg[1])
