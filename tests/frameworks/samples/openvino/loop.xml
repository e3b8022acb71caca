<?xml version="1.0"?>
<net name="Model51" version="11">
	<layers>
		<layer id="0" name="x" type="Parameter" version="opset1">
			<data shape="2,?,6" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="x">
					<dim>2</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="ShapeOf_725" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="Constant_726" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="3" name="Constant_727" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="8" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="4" name="Gather_728" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" />
			</output>
		</layer>
		<layer id="5" name="Constant_730" type="Const" version="opset1">
			<data element_type="boolean" shape="" offset="16" size="1" />
			<output>
				<port id="0" precision="BOOL" />
			</output>
		</layer>
		<layer id="6" name="Constant_733_compressed" type="Const" version="opset1">
			<data element_type="f16" shape="2, 8" offset="18" size="32" />
			<output>
				<port id="0" precision="FP16">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="7" name="Constant_733" type="Convert" version="opset1">
			<data destination_type="f32" />
			<rt_info>
				<attribute name="decompression" version="0" />
			</rt_info>
			<input>
				<port id="0" precision="FP16">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="FP32">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="8" name="Constant_735_compressed" type="Const" version="opset1">
			<data element_type="f16" shape="2, 8" offset="18" size="32" />
			<output>
				<port id="0" precision="FP16">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="9" name="Constant_735" type="Convert" version="opset1">
			<data destination_type="f32" />
			<rt_info>
				<attribute name="decompression" version="0" />
			</rt_info>
			<input>
				<port id="0" precision="FP16">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="FP32">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="10" name="steps" type="Loop" version="opset5">
			<port_map>
				<input axis="1" external_port_id="2" internal_layer_id="0" start="0" end="-1" stride="1" part_size="1" />
				<input external_port_id="3" internal_layer_id="1" />
				<input external_port_id="4" internal_layer_id="2" />
				<output external_port_id="5" internal_layer_id="15" />
				<output axis="1" external_port_id="6" internal_layer_id="17" start="0" end="-1" stride="1" part_size="1" />
				<output external_port_id="-1" internal_layer_id="18" purpose="execution_condition" />
			</port_map>
			<back_edges>
				<edge from-layer="15" to-layer="1" />
				<edge from-layer="16" to-layer="2" />
			</back_edges>
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="BOOL" />
				<port id="2" precision="FP32">
					<dim>2</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="3" precision="FP32">
					<dim>2</dim>
					<dim>8</dim>
				</port>
				<port id="4" precision="FP32">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="FP32">
					<dim>2</dim>
					<dim>8</dim>
				</port>
				<port id="6" precision="FP32" names="Result_748">
					<dim>2</dim>
					<dim>-1</dim>
					<dim>8</dim>
				</port>
			</output>
			<body>
				<layers>
					<layer id="0" name="Parameter_708" type="Parameter" version="opset1">
						<data shape="2,1,6" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_708">
								<dim>2</dim>
								<dim>1</dim>
								<dim>6</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Parameter_709" type="Parameter" version="opset1">
						<data shape="2,8" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_709">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Parameter_710" type="Parameter" version="opset1">
						<data shape="2,8" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_710">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="3" name="Constant_720" type="Const" version="opset1">
						<data element_type="boolean" shape="" offset="16" size="1" />
						<output>
							<port id="0" precision="BOOL" names="Result_724" />
						</output>
					</layer>
					<layer id="4" name="Constant_711" type="Const" version="opset1">
						<data element_type="i64" shape="" offset="0" size="8" />
						<output>
							<port id="0" precision="I64" />
						</output>
					</layer>
					<layer id="5" name="Squeeze_712" type="Squeeze" version="opset15">
						<data allow_axis_skip="false" />
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>1</dim>
								<dim>6</dim>
							</port>
							<port id="1" precision="I64" />
						</input>
						<output>
							<port id="2" precision="FP32">
								<dim>2</dim>
								<dim>6</dim>
							</port>
						</output>
					</layer>
					<layer id="6" name="Constant_713_compressed" type="Const" version="opset1">
						<data element_type="f16" shape="32, 6" offset="50" size="384" />
						<output>
							<port id="0" precision="FP16">
								<dim>32</dim>
								<dim>6</dim>
							</port>
						</output>
					</layer>
					<layer id="7" name="Constant_713" type="Convert" version="opset1">
						<data destination_type="f32" />
						<rt_info>
							<attribute name="decompression" version="0" />
						</rt_info>
						<input>
							<port id="0" precision="FP16">
								<dim>32</dim>
								<dim>6</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32">
								<dim>32</dim>
								<dim>6</dim>
							</port>
						</output>
					</layer>
					<layer id="8" name="Constant_714_compressed" type="Const" version="opset1">
						<data element_type="f16" shape="32, 8" offset="434" size="512" />
						<output>
							<port id="0" precision="FP16">
								<dim>32</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="9" name="Constant_714" type="Convert" version="opset1">
						<data destination_type="f32" />
						<rt_info>
							<attribute name="decompression" version="0" />
						</rt_info>
						<input>
							<port id="0" precision="FP16">
								<dim>32</dim>
								<dim>8</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32">
								<dim>32</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="10" name="Constant_715_compressed" type="Const" version="opset1">
						<data element_type="f16" shape="32" offset="946" size="64" />
						<output>
							<port id="0" precision="FP16">
								<dim>32</dim>
							</port>
						</output>
					</layer>
					<layer id="11" name="Constant_715" type="Convert" version="opset1">
						<data destination_type="f32" />
						<rt_info>
							<attribute name="decompression" version="0" />
						</rt_info>
						<input>
							<port id="0" precision="FP16">
								<dim>32</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32">
								<dim>32</dim>
							</port>
						</output>
					</layer>
					<layer id="12" name="LSTMCell_716" type="LSTMCell" version="opset4">
						<data hidden_size="8" activations="sigmoid, tanh, tanh" activations_alpha="" activations_beta="" clip="0" />
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>6</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
							<port id="2" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
							<port id="3" precision="FP32">
								<dim>32</dim>
								<dim>6</dim>
							</port>
							<port id="4" precision="FP32">
								<dim>32</dim>
								<dim>8</dim>
							</port>
							<port id="5" precision="FP32">
								<dim>32</dim>
							</port>
						</input>
						<output>
							<port id="6" precision="FP32" names="Result_721">
								<dim>2</dim>
								<dim>8</dim>
							</port>
							<port id="7" precision="FP32" names="Result_722">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="13" name="Constant_717" type="Const" version="opset1">
						<data element_type="i64" shape="" offset="0" size="8" />
						<output>
							<port id="0" precision="I64" />
						</output>
					</layer>
					<layer id="14" name="Unsqueeze_718" type="Unsqueeze" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
							<port id="1" precision="I64" />
						</input>
						<output>
							<port id="2" precision="FP32" names="Result_723">
								<dim>2</dim>
								<dim>1</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="15" name="Result_721" type="Result" version="opset1" output_names="Result_721">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</input>
					</layer>
					<layer id="16" name="Result_722" type="Result" version="opset1" output_names="Result_722">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</input>
					</layer>
					<layer id="17" name="Result_723" type="Result" version="opset1" output_names="Result_723">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>1</dim>
								<dim>8</dim>
							</port>
						</input>
					</layer>
					<layer id="18" name="Result_724" type="Result" version="opset1" output_names="Result_724">
						<input>
							<port id="0" precision="BOOL" />
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="5" to-port="0" />
					<edge from-layer="1" from-port="0" to-layer="12" to-port="1" />
					<edge from-layer="2" from-port="0" to-layer="12" to-port="2" />
					<edge from-layer="3" from-port="0" to-layer="18" to-port="0" />
					<edge from-layer="4" from-port="0" to-layer="5" to-port="1" />
					<edge from-layer="5" from-port="2" to-layer="12" to-port="0" />
					<edge from-layer="6" from-port="0" to-layer="7" to-port="0" />
					<edge from-layer="7" from-port="1" to-layer="12" to-port="3" />
					<edge from-layer="8" from-port="0" to-layer="9" to-port="0" />
					<edge from-layer="9" from-port="1" to-layer="12" to-port="4" />
					<edge from-layer="10" from-port="0" to-layer="11" to-port="0" />
					<edge from-layer="11" from-port="1" to-layer="12" to-port="5" />
					<edge from-layer="12" from-port="6" to-layer="14" to-port="0" />
					<edge from-layer="12" from-port="6" to-layer="15" to-port="0" />
					<edge from-layer="12" from-port="7" to-layer="16" to-port="0" />
					<edge from-layer="13" from-port="0" to-layer="14" to-port="1" />
					<edge from-layer="14" from-port="2" to-layer="17" to-port="0" />
				</edges>
				<rt_info />
			</body>
		</layer>
		<layer id="11" name="Constant_736" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="1016" size="16" />
			<output>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="12" name="ReduceSum_737" type="ReduceSum" version="opset1">
			<data keep_dims="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>8</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" />
			</output>
		</layer>
		<layer id="13" name="Constant_738_compressed" type="Const" version="opset1">
			<data element_type="f16" shape="" offset="1032" size="2" />
			<output>
				<port id="0" precision="FP16" />
			</output>
		</layer>
		<layer id="14" name="Constant_738" type="Convert" version="opset1">
			<data destination_type="f32" />
			<rt_info>
				<attribute name="decompression" version="0" />
			</rt_info>
			<input>
				<port id="0" precision="FP16" />
			</input>
			<output>
				<port id="1" precision="FP32" />
			</output>
		</layer>
		<layer id="15" name="Greater_739" type="Greater" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="FP32" />
			</input>
			<output>
				<port id="2" precision="BOOL" />
			</output>
		</layer>
		<layer id="16" name="If_740" type="If" version="opset8">
			<else_port_map>
				<input external_port_id="1" internal_layer_id="0" />
				<output external_port_id="2" internal_layer_id="2" />
			</else_port_map>
			<then_port_map>
				<input external_port_id="1" internal_layer_id="0" />
				<output external_port_id="2" internal_layer_id="2" />
			</then_port_map>
			<input>
				<port id="0" precision="BOOL" />
				<port id="1" precision="FP32">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="Result_747">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</output>
			<then_body>
				<layers>
					<layer id="0" name="Parameter_741" type="Parameter" version="opset1">
						<data shape="2,8" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_741">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Relu_743" type="ReLU" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="Result_744">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Result_744" type="Result" version="opset1" output_names="Result_744">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
					<edge from-layer="1" from-port="1" to-layer="2" to-port="0" />
				</edges>
				<rt_info />
			</then_body>
			<else_body>
				<layers>
					<layer id="0" name="Parameter_742" type="Parameter" version="opset1">
						<data shape="2,8" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="Parameter_742">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="Tanh_745" type="Tanh" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32" names="Result_746">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="Result_746" type="Result" version="opset1" output_names="Result_746">
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>8</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
					<edge from-layer="1" from-port="1" to-layer="2" to-port="0" />
				</edges>
				<rt_info />
			</else_body>
		</layer>
		<layer id="17" name="Result_747" type="Result" version="opset1" output_names="Result_747">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>8</dim>
				</port>
			</input>
		</layer>
		<layer id="18" name="Result_748" type="Result" version="opset1" output_names="Result_748">
			<input>
				<port id="0" precision="FP32">
					<dim>2</dim>
					<dim>-1</dim>
					<dim>8</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="10" to-port="2" />
		<edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
		<edge from-layer="1" from-port="1" to-layer="4" to-port="0" />
		<edge from-layer="2" from-port="0" to-layer="4" to-port="1" />
		<edge from-layer="3" from-port="0" to-layer="4" to-port="2" />
		<edge from-layer="4" from-port="3" to-layer="10" to-port="0" />
		<edge from-layer="5" from-port="0" to-layer="10" to-port="1" />
		<edge from-layer="6" from-port="0" to-layer="7" to-port="0" />
		<edge from-layer="7" from-port="1" to-layer="10" to-port="3" />
		<edge from-layer="8" from-port="0" to-layer="9" to-port="0" />
		<edge from-layer="9" from-port="1" to-layer="10" to-port="4" />
		<edge from-layer="10" from-port="5" to-layer="12" to-port="0" />
		<edge from-layer="10" from-port="5" to-layer="16" to-port="1" />
		<edge from-layer="10" from-port="6" to-layer="18" to-port="0" />
		<edge from-layer="11" from-port="0" to-layer="12" to-port="1" />
		<edge from-layer="12" from-port="2" to-layer="15" to-port="0" />
		<edge from-layer="13" from-port="0" to-layer="14" to-port="0" />
		<edge from-layer="14" from-port="1" to-layer="15" to-port="1" />
		<edge from-layer="15" from-port="2" to-layer="16" to-port="0" />
		<edge from-layer="16" from-port="2" to-layer="17" to-port="0" />
	</edges>
	<rt_info>
		<info name="OpenVINO Runtime" value="2026.5.1-23908-ab249a03430-releases/2026/5.1" />
	</rt_info>
</net>
