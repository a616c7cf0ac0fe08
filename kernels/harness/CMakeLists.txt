find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

add_library(b200attn_harness STATIC case.cpp inputs.cpp layouts.cpp masks.cpp reference.cpp trial.cpp)
target_link_libraries(b200attn_harness PUBLIC b200attn b200attn_parts PRIVATE Eigen3::Eigen Threads::Threads)
set_target_properties(b200attn_harness PROPERTIES UNITY_BUILD ON)
# GCC 12 sees uninitialised values in Eigen's vector code.
target_compile_options(b200attn_harness PRIVATE -Wno-maybe-uninitialized)
