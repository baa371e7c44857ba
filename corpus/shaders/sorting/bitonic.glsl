// Sorts each workgroup's keys with a bitonic network.
layout(local_size_x = SIZE) in;

layout(binding = 0) buffer Keys { uint keys[]; };
layout(binding = 1) buffer Payloads { uint payloads[]; };
shared uint local_keys[SIZE];
shared uint local_payloads[SIZE];

void main() {
    uint lane = gl_LocalInvocationID.x;
    local_keys[lane] = keys[gl_GlobalInvocationID.x];
#ifdef PAYLOAD
    local_payloads[lane] = payloads[gl_GlobalInvocationID.x];
#endif
    barrier();
    for (uint run = 2; run <= SIZE; run <<= 1) {
        for (uint gap = run >> 1; gap > 0; gap >>= 1) {
            uint partner = lane ^ gap;
            if (partner > lane) {
                uint a = local_keys[lane], b = local_keys[partner];
                bool swap = (a > b) == ((lane & run) == 0);
                if (swap) {
                    local_keys[lane] = b;
                    local_keys[partner] = a;
                }
#ifdef PAYLOAD
                if (swap) {
                    uint held = local_payloads[lane];
                    local_payloads[lane] = local_payloads[partner];
                    local_payloads[partner] = held;
                }
#endif
            }
            barrier();
        }
    }
    keys[gl_GlobalInvocationID.x] = local_keys[lane];
#ifdef PAYLOAD
    payloads[gl_GlobalInvocationID.x] = local_payloads[lane];
#endif
}
