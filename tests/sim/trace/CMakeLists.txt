b200sim_tests(trace b200sim_trace)
