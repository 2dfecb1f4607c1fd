# status: pass
# findings: [tied_draws]


ModelNew = Model
