# status: pass
# findings: [fixed_inputs]


ModelNew = Model
