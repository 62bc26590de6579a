from clozeit.analysis.set_similarity.transport import keep_torch_out

keep_torch_out()
