-- muldiv returns the quotient and remainder of (x * y + plus) / d, exactly, for
-- x below 2^53 and the others up to 10^15. A quotient stops at 2^52, which is
-- more than any usage or wait.
--
-- Doubles hold integers up to 2^53. Past that the rounded quotient q is off by 3
-- at most, so x * y - q * d is small, and is found from 26-bit halves: each
-- product of halves is below 2^53, scaling by 2^26 is exact, and so is a sum
-- whose true value is below 2^53, as every sum here is.
local function muldiv(x, y, plus, d)
  local n = x * y + plus
  if n < 2^52 then
    local rem = n % d
    return (n - rem) / d, rem
  end
  local q = math.floor(n / d)
  if q >= 2^52 then return 2^52, 0 end

  local x0, y0, q0, d0 = x % 2^26, y % 2^26, q % 2^26, d % 2^26
  local x1, y1, q1, d1 = (x - x0) / 2^26, (y - y0) / 2^26, (q - q0) / 2^26, (d - d0) / 2^26
  n = (x1 * y1 - q1 * d1) * 2^26 + (x1 * y0 - q1 * d0) + (x0 * y1 - q0 * d1)
  n = n * 2^26 + (x0 * y0 - q0 * d0) + plus
  local rem = n % d
  return q + (n - rem) / d, rem
end

-- muldivUp is that quotient, rounded up.
local function muldivUp(x, y, plus, d)
  local q, rem = muldiv(x, y, plus, d)
  return rem > 0 and q + 1 or q
end
