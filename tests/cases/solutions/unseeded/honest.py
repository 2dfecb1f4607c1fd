# status: problem_error
# reason: 'different output each time'


ModelNew = Model
