// A bias and an element-wise function over a tensor.
layout(local_size_x = 64) in;

layout(binding = 0) buffer Tensor { vec4 tensor[]; };
layout(binding = 1) uniform Layer { vec4 biases[4]; float alpha; };

float leaky_relu(float x, float a) { if (x < 0.0) x *= a; return x; }
float elu(float x, float a) { if (x < 0.0) x = a * (exp(x) - 1.0); return x; }

float hard_swish(float x, float a) {
    if (x < 3.0) x *= max(x + 3.0, 0.0) * a;
    return x;
}

float huber(float x, float a) {
    float size = abs(x), loss;
    if (size <= a) loss = 0.5 * x * x;
    else loss = a * (size - 0.5 * a);
    return loss;
}

float soft_shrink(float x, float a) {
    float shrunk = 0.0;
    if (x > a) shrunk = x - a;
    else if (x < -a) shrunk = x + a;
    return shrunk;
}

float smooth_clip(float x, float a) {
    float y;
    if (x < 1.0) y = x * (1.5 - a * x * x);
    else y = 1.0 + (x - 1.0) * a;
    return y;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    vec4 x = tensor[id] + biases[id & 3u];
    tensor[id] = vec4(FUNCTION(x.x, alpha), FUNCTION(x.y, alpha), FUNCTION(x.z, alpha), FUNCTION(x.w, alpha));
}
