# status: wrong
# reason: 'differs'


class ModelNew(Model):
    def forward(self, x):
        return (self.q(x) * self.k(x) + self.v(x)) @ self.out.weight + self.out.bias
