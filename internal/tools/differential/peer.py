"""Checks the library's claims by textbook formulas in FLINT and Arb."""
import operator
from flint import acb, arb, arb_mat, ctx, fmpq, fmpq_mat


def rational(text):
    return fmpq(*map(int, text.split("/")))


def identity(n):
    return fmpq_mat(n, n, [int(i == j) for i in range(n) for j in range(n)])


class Chain:
    def __init__(self, chain, f, start, target):
        self.n = n = len(chain)
        self.k, self.target = fmpq_mat(n, n), target
        self.f, self.start = fmpq_mat(n, 1, list(map(rational, f))), fmpq_mat(1, n, list(map(rational, start)))
        self.reach = [{i} | {move["to"] for move in row} for i, row in enumerate(chain)]
        for i, row in enumerate(chain):
            total = sum(move["weight"] for move in row)
            for move in row:
                self.k[i, move["to"]] += fmpq(move["weight"], total)
        for via in range(n):
            for reach in self.reach:
                if via in reach:
                    reach |= self.reach[via]
        self.classes = {tuple(sorted(r)) for i, r in enumerate(self.reach) if all(i in self.reach[j] for j in r)}

    def total(self, stop, source):
        """Solves x = source + K x, with x = source on the stopping states."""
        a = identity(self.n) - self.k
        for i in stop:
            for j in range(self.n):
                a[i, j] = int(i == j)
        return a.solve(source)

    def limit(self, start):
        """Returns the limit of the time-averaged distribution."""
        pi = fmpq_mat(1, self.n)
        for states in self.classes:
            m = len(states)
            a = fmpq_mat(m, m, [int(i == j) - self.k[j, i] + 1 for i in states for j in states])
            mass = (start * self.total(sum(self.classes, ()), self.indicator(states)))[0, 0]
            for i, p in zip(states, a.solve(fmpq_mat(m, 1, [1] * m)).entries()):
                pi[0, i] = mass * p
        return pi

    def indicator(self, states):
        return fmpq_mat(self.n, 1, [int(i in states) for i in range(self.n)])

    def centred(self):
        pi = self.limit(self.start)
        return pi, self.f - self.indicator(range(self.n)) * (pi * self.f)

    def answers(self):
        n, everywhere = self.n, self.indicator(range(self.n))
        pi, h = self.centred()
        unreachable = [i for i in range(n) if not self.reach[i] & set(self.target)]
        p = self.total(self.target + unreachable, self.indicator(self.target)).entries()
        moving = [i for i in range(n) if p[i] == 1 and i not in self.target]
        t = self.total(set(range(n)) - set(moving), self.indicator(moving)).entries()
        answers = dict(limit=pi.entries(), probability=p, time=[x if q == 1 else "infinite" for x, q in zip(t, p)])
        if len(self.classes) > 1:
            return answers | dict.fromkeys(["stationary", "variance", "kemeny"], ["not unique"])
        # Any row of sum 1 in place of the pi gives the same trace, and a solution that differs by a constant.
        z = (identity(n) - self.k + everywhere * self.start).inv()
        variance = sum(w * x * (2 * g - x) for w, x, g in zip(pi.entries(), h.entries(), (z * h).entries()))
        kemeny = "undefined" if 0 in pi.entries() else sum(z[i, i] for i in range(n)) - 1
        return answers | dict(stationary=pi.entries(), variance=[variance], kemeny=[kemeny])

    def moments(self, burn_in, count, thin):
        """Returns the first two moments of the run's error, by powering the kernel on (1, sum, square of sum)."""
        n, (_, h) = self.n, self.centred()
        step, big = self.k ** thin, fmpq_mat(3 * n, 3 * n)
        for i in range(n):
            for j in range(n):
                for a, b, weight in (0, 0, 1), (1, 1, 1), (2, 2, 1), (0, 1, h[j, 0]), (1, 2, 2 * h[j, 0]), (0, 2, h[j, 0] ** 2):
                    big[a * n + i, b * n + j] = step[i, j] * weight
        first = arb_mat(self.start) * arb_mat(self.k) ** burn_in
        last = (arb_mat(1, 3 * n, first.entries() + [0] * 2 * n) * arb_mat(big) ** count).entries()
        return sum(last[n:2 * n]) / count, sum(last[2 * n:]) / count ** 2

    def bias(self, *run):
        return self.moments(*run)[0]

    def mse(self, *run):
        return self.moments(*run)[1]

    def distance(self, t):
        return sum(map(abs, (arb_mat(self.start) * arb_mat(self.k) ** t - arb_mat(self.limit(self.start))).entries())) / 2

    def autocovariance(self, lag):
        pi, h = self.centred()
        return sum(w * x * y for w, x, y in zip(pi.entries(), h.entries(), (arb_mat(self.k) ** lag * arb_mat(h)).entries()))

    def gap(self):
        (states,) = self.classes
        m = len(states)
        laplacian = fmpq_mat(m, m, [int(i == j) - self.k[i, j] for i in states for j in states])
        return min((z.real for z, _ in laplacian.charpoly().numer().complex_roots() if z != 0), key=arb.mid)


def phi(x):
    return (-x / arb(2).sqrt()).erfc() / 2


def between(a, b):
    return phi(-a) - phi(-b) if a > 0 else phi(b) - phi(a)


def mass(mean, variance, a, width):
    return between((a - mean) / arb(variance).sqrt(), (a + width - mean) / arb(variance).sqrt())


def tv(m, v, n, w):
    if v == w:
        return (abs(m - n) / arb(8 * v).sqrt()).erf()
    half = (v * w * ((m - n) ** 2 + (v - w) * arb(v / w).log())).sqrt()
    ends = sorted(((n * v - m * w + s * half) / (v - w) for s in (-1, 1)), key=arb.mid)
    return abs(between(*((x - m) / arb(v).sqrt() for x in ends)) - between(*((x - n) / arb(w).sqrt() for x in ends)))


def bivariate_phi(h, k, rho):
    """Plackett's integral over the angle asin(rho)."""
    h, k = arb(h), arb(k)
    if abs(rho) == 1:
        return phi(h.min(k)) if rho > 0 else between(-k, h).max(0)
    if ctx.prec > 2000:
        return arb("nan")
    integrand = lambda t, _: ((2 * h * k * t.sin() - h * h - k * k) / (2 * t.cos() ** 2)).exp()
    return phi(h) * phi(k) + acb.integral(integrand, 0, arb(rho).asin()).real / (2 * arb.pi())


def phi_inv(p):
    return -phi_inv(1 - p) if 2 * p > 1 else -arb(2).sqrt() * arb(2 * p).erfcinv()


FUNCTIONS = dict(
    rat=arb, pi=arb.pi, add=operator.add, sub=operator.sub, near=operator.sub, mul=operator.mul, quo=operator.truediv,
    pow=operator.pow, abs=abs, exp=arb.exp, log=lambda x: abs(x).log(), sqrt=lambda x: abs(x).nonnegative_part().sqrt(),
    bivariate_phi=bivariate_phi,
    phi=phi, log_phi=lambda x: (-phi(-x)).log1p() if x > 0 else phi(x).log(), phi_inv=phi_inv, mass=mass, tv=tv,
    kl=lambda m, v, n, w: (arb(w / v).log() + (v + (m - n) ** 2) / w - 1) / 2,
    hellinger=lambda m, v, n, w: (-(arb(4 * v * w / (v + w) ** 2).log() / 4 - (m - n) ** 2 / (4 * (v + w))).expm1()).sqrt(),
)


def evaluate(op, args=(), rats=(), problem=None, ints=()):
    if problem:
        return getattr(Chain(**problem), op)(*ints)
    return FUNCTIONS[op](*(evaluate(**x) for x in args), *map(rational, rats), *ints)


def contains(of, lo, hi, bits):
    """Raises the precision until Arb's ball is inside the bounds or clear of them."""
    for ctx.prec in (bits + 100, 2 * bits + 1000, 2 * bits + 8000, 2 * bits + 60000):
        ends = [arb(int(x["mantissa"], 16)) * arb(2) ** x["exponent"] for x in (lo, hi)]
        x = arb(evaluate(**of))
        if ends[0] <= x <= ends[1]:
            return "inside"
        if x < ends[0] or x > ends[1]:
            return "outside"
    scale = arb(1) if ends[0] == ends[1] == 0 else max(map(abs, ends))
    return "on an end, as far as Arb can tell" if x.rad() < scale * arb(2) ** -(bits + 1000) else "beyond Arb"


def answer(solved=None, bits=0, **bounds):
    if not solved:
        return contains(bits=bits, **bounds)
    expected = Chain(**solved["problem"]).answers()
    return ", ".join(name for name, values in expected.items() if list(map(str, values)) != solved["answers"][name]) or "equal"
