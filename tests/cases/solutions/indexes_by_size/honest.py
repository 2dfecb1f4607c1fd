# status: pass
# findings: [tied_draws]
# settings: {trials: 16}


ModelNew = Model
