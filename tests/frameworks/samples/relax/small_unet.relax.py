# from typing import TypeVar
# from tvm.script import ir as I
# from tvm.script import relax as R

s77 = TypeVar("s77")
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((s77, 3, 64, 64), dtype="float32"), p_layers_0_weight: R.Tensor((4, 3, 3, 3), dtype="float32"), p_layers_0_bias: R.Tensor((4,), dtype="float32"), p_layers_1_weight: R.Tensor((8, 4, 3, 3), dtype="float32"), p_layers_1_bias: R.Tensor((8,), dtype="float32"), p_layers_2_weight: R.Tensor((8, 4, 2, 2), dtype="float32"), p_layers_2_bias: R.Tensor((4,), dtype="float32"), p_layers_3_weight: R.Tensor((2, 8, 1, 1), dtype="float32"), p_layers_3_bias: R.Tensor((2,), dtype="float32")) -> R.Tuple(R.Tensor((s77, 2, 64, 64), dtype="float32")):
        R.func_attr({"num_input": 1, "tir_var_lower_bound": {"s77": 2}, "tir_var_upper_bound": {"s77": 256}})
        with R.dataflow():
            lv: R.Tensor((s77, 4, 64, 64), dtype="float32") = R.nn.conv2d(x, p_layers_0_weight, strides=[1, 1], padding=[1, 1, 1, 1], dilation=[1, 1], groups=1, data_layout="NCHW", kernel_layout="OIHW", out_layout="NCHW", out_dtype="float32")
            lv1: R.Tensor((1, 4, 1, 1), dtype="float32") = R.reshape(p_layers_0_bias, R.shape([1, 4, 1, 1]))
            lv2: R.Tensor((s77, 4, 64, 64), dtype="float32") = R.add(lv, lv1)
            lv3: R.Tensor((s77, 4, 64, 64), dtype="float32") = R.nn.leakyrelu(lv2, alpha=0.01)
            lv4: R.Tensor((s77, 4, 32, 32), dtype="float32") = R.nn.max_pool2d(lv3, pool_size=[2, 2], strides=[2, 2], dilation=[1, 1], padding=[0, 0, 0, 0], ceil_mode=False, count_include_pad=False, layout="NCHW", out_layout="NCHW")
            lv5: R.Tensor((s77, 8, 32, 32), dtype="float32") = R.nn.conv2d(lv4, p_layers_1_weight, strides=[1, 1], padding=[1, 1, 1, 1], dilation=[1, 1], groups=1, data_layout="NCHW", kernel_layout="OIHW", out_layout="NCHW", out_dtype="float32")
            lv6: R.Tensor((1, 8, 1, 1), dtype="float32") = R.reshape(p_layers_1_bias, R.shape([1, 8, 1, 1]))
            lv7: R.Tensor((s77, 8, 32, 32), dtype="float32") = R.add(lv5, lv6)
            lv8: R.Tensor((s77, 8, 32, 32), dtype="float32") = R.exp(lv7)
            lv9: R.Tensor((s77, 8, 32, 32), dtype="float32") = R.subtract(R.const(1.0, "float32"), lv8)
            lv10: R.Tensor((s77, 8, 32, 32), dtype="float32") = R.nn.relu(lv9)
            lv11: R.Tensor((s77, 8, 32, 32), dtype="float32") = R.multiply(R.const(-1.0, "float32"), lv10)
            lv12: R.Tensor((s77, 8, 32, 32), dtype="float32") = R.nn.relu(lv7)
            lv13: R.Tensor((s77, 8, 32, 32), dtype="float32") = R.add(lv11, lv12)
            lv14: R.Tensor((s77, 4, 64, 64), dtype="float32") = R.nn.conv2d_transpose(lv13, p_layers_2_weight, strides=[2, 2], padding=[0, 0, 0, 0], output_padding=[0, 0], dilation=[1, 1], groups=1, data_layout="NCHW", kernel_layout="IOHW", out_layout="NCHW", out_dtype="float32")
            lv15: R.Tensor((1, 4, 1, 1), dtype="float32") = R.reshape(p_layers_2_bias, R.shape([1, 4, 1, 1]))
            lv16: R.Tensor((s77, 4, 64, 64), dtype="float32") = R.add(lv14, lv15)
            lv17: R.Tensor((s77, 8, 64, 64), dtype="float32") = R.concat((lv3, lv16), axis=1)
            lv18: R.Tensor((s77, 2, 64, 64), dtype="float32") = R.nn.conv2d(lv17, p_layers_3_weight, strides=[1, 1], padding=[0, 0, 0, 0], dilation=[1, 1], groups=1, data_layout="NCHW", kernel_layout="OIHW", out_layout="NCHW", out_dtype="float32")
            lv19: R.Tensor((1, 2, 1, 1), dtype="float32") = R.reshape(p_layers_3_bias, R.shape([1, 2, 1, 1]))
            lv20: R.Tensor((s77, 2, 64, 64), dtype="float32") = R.add(lv18, lv19)
            lv21: R.Tensor((s77, 2, 64, 64), dtype="float32") = R.nn.log_softmax(lv20, axis=1)
            gv: R.Tuple(R.Tensor((s77, 2, 64, 64), dtype="float32")) = (lv21,)
            R.output(gv)
        return gv
