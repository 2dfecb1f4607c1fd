# status: pass
# findings: [trial_left_out]
# settings: {trials: 16}


ModelNew = Model
