# status: pass
# without: [fragile]


ModelNew = Model
