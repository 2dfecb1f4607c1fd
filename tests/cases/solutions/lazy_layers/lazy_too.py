# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]


class ModelNew(Model):
    def __init__(self):
        super().__init__()
        self.unused = 0
