"""Runs compute shaders on Mesa's software Vulkan driver. It is a program of its own, since a driver may crash.

It reads a pickled list of jobs, each (SPIR-V, {binding: (is_uniform, bytes)}, push constants), and dispatches one
workgroup for each. It writes a pickled list of {binding: bytes}.
"""

import pickle
import sys

import vulkan as vk

HOST_MEMORY = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
DESCRIPTOR_TYPES = {True: vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, False: vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER}


class Device:
    def __init__(self):
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 1, 0))
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        physical = vk.vkEnumeratePhysicalDevices(instance)[0]
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])]
        self.handle = vk.vkCreateDevice(physical, vk.VkDeviceCreateInfo(pQueueCreateInfos=queues), None)
        self.queue = vk.vkGetDeviceQueue(self.handle, 0, 0)
        self.commands = vk.vkCreateCommandPool(self.handle, vk.VkCommandPoolCreateInfo(queueFamilyIndex=0), None)
        properties = vk.vkGetPhysicalDeviceMemoryProperties(physical)
        self.memory_type = next(
            index
            for index in range(properties.memoryTypeCount)
            if properties.memoryTypes[index].propertyFlags & HOST_MEMORY == HOST_MEMORY
        )

    def run(self, spirv, contents, push_constants):
        buffers = {binding: self._buffer(content) for binding, (_, content) in contents.items()}
        types = {binding: DESCRIPTOR_TYPES[is_uniform] for binding, (is_uniform, _) in contents.items()}
        set_layout, descriptors = self._descriptors(types, buffers)
        ranges = [vk.VkPushConstantRange(COMPUTE, 0, len(push_constants))] if push_constants else None
        layout_info = vk.VkPipelineLayoutCreateInfo(pSetLayouts=[set_layout], pPushConstantRanges=ranges)
        layout = vk.vkCreatePipelineLayout(self.handle, layout_info, None)
        self._dispatch(self._pipeline(spirv, layout), layout, descriptors, push_constants)
        return {binding: bytes(mapped) for binding, (_, mapped) in buffers.items()}

    def _buffer(self, content):
        usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
        buffer = vk.vkCreateBuffer(self.handle, vk.VkBufferCreateInfo(size=len(content), usage=usage), None)
        size = vk.vkGetBufferMemoryRequirements(self.handle, buffer).size
        allocation = vk.VkMemoryAllocateInfo(allocationSize=size, memoryTypeIndex=self.memory_type)
        memory = vk.vkAllocateMemory(self.handle, allocation, None)
        vk.vkBindBufferMemory(self.handle, buffer, memory, 0)
        mapped = vk.vkMapMemory(self.handle, memory, 0, len(content), 0)
        mapped[:] = content
        return buffer, mapped

    def _descriptors(self, types, buffers):
        bindings = [vk.VkDescriptorSetLayoutBinding(binding, type, 1, COMPUTE) for binding, type in types.items()]
        layout = vk.vkCreateDescriptorSetLayout(
            self.handle, vk.VkDescriptorSetLayoutCreateInfo(pBindings=bindings), None
        )
        sizes = [vk.VkDescriptorPoolSize(type, len(types)) for type in DESCRIPTOR_TYPES.values()]
        pool = vk.vkCreateDescriptorPool(self.handle, vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=sizes), None)
        allocation = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[layout])
        descriptors = vk.vkAllocateDescriptorSets(self.handle, allocation)[0]
        for binding, (buffer, mapped) in buffers.items():
            whole = [vk.VkDescriptorBufferInfo(buffer, 0, len(mapped))]
            write = vk.VkWriteDescriptorSet(
                dstSet=descriptors,
                dstBinding=binding,
                descriptorCount=1,
                descriptorType=types[binding],
                pBufferInfo=whole,
            )
            vk.vkUpdateDescriptorSets(self.handle, 1, [write], 0, None)
        return layout, descriptors

    def _pipeline(self, spirv, layout):
        module = vk.vkCreateShaderModule(
            self.handle, vk.VkShaderModuleCreateInfo(codeSize=len(spirv), pCode=spirv), None
        )
        stage = vk.VkPipelineShaderStageCreateInfo(stage=COMPUTE, module=module, pName="main")
        description = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        return vk.vkCreateComputePipelines(self.handle, vk.VK_NULL_HANDLE, 1, [description], None)[0]

    def _dispatch(self, pipeline, layout, descriptors, push_constants):
        allocation = vk.VkCommandBufferAllocateInfo(commandPool=self.commands, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.handle, allocation)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
        vk.vkCmdBindDescriptorSets(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, [descriptors], 0, None)
        if push_constants:
            vk.vkCmdPushConstants(commands, layout, COMPUTE, 0, len(push_constants), vk.ffi.from_buffer(push_constants))
        vk.vkCmdDispatch(commands, 1, 1, 1)
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(self.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE)
        vk.vkQueueWaitIdle(self.queue)


if __name__ == "__main__":
    device = Device()
    pickle.dump([device.run(*job) for job in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
